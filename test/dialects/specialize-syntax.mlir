// RUN: opsmith-opt %s -o %t.once
// RUN: opsmith-opt %t.once | diff - %t.once
// RUN: opsmith-opt %t.once --mlir-print-op-generic | opsmith-opt | FileCheck %s --check-prefix=GENERIC
// RUN: FileCheck %s < %t.once
// RUN: opsmith-opt %s --opsmith-inline | FileCheck %s --check-prefix=CALL

// GENERIC: specialize %arg2, %arg1 for [3, 3], [1, 7] {
// GENERIC: shortcut when %arg1 <= 4 {

// CHECK-LABEL: def @unlisted(
// CHECK-NEXT:    specialize %k {
opsmith.def @unlisted(%x: inout f32[%k]) specialize %k {
  %x[%i] += 1
}

// CHECK-LABEL: def @listed(
// CHECK-NEXT:    require
// CHECK-NEXT:    specialize %by for [3], [-5] {
opsmith.def @listed(%x: inout i64[%n], %by: index)
    specialize %by for 3, -5 // This is a comment, and no division.
    require %by != 0, "it must not be 0" {
  %x[%i] += %by
}

// CHECK-LABEL: def @pairs(
// CHECK-NEXT:    specialize %w, %h for [3, 3], [1, 7] {
opsmith.def @pairs(%x: inout f32[%h, %w]) specialize %w, %h for [3, 3], [1, 7] {
  %x[%i, %j] += 1
}

// CHECK-LABEL: def @which(
// CHECK-NEXT:    shortcut when %n <= 4 {
opsmith.def @which(%x: inout f32[%n]) shortcut when %n <= 4 {
  %x[%i] = 11
}

opsmith.def @which(%x: inout f32[%n]) {
  %x[%i] = 22
}

// A call passes over a shortcut, even if its condition is known to hold.
// CALL-LABEL: def @caller(
// CALL-NOT:     constant 11
// CALL:         constant 22
// CALL-NOT:     constant 11
opsmith.def @caller(%x: inout f32[3]) {
  call @which(%x) -> ()
}
