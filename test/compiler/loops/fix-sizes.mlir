// RUN: opsmith-opt %s --opsmith-check-accesses --opsmith-form-loops --opsmith-fix-sizes | FileCheck %s

// The prologue's checks keep the size.
// CHECK-LABEL: def @filter.only.5(
// CHECK:         checked mul %n, %k
// CHECK:         loop parallel(%i < %n) {
// CHECK:           loop reduce(%p < {{5|%c5[_0-9]*}})
opsmith.def @filter.only.5(%x: f32[%n], %w: f32[%k]) -> (%y: f32[%n]) specialize %k for 5 {
  %y[%i] = sum(%w[%p] * %x[%i + %p] else 0 for %p < %k)
}

// A def that is no instance serves every size.
// CHECK-LABEL: def @filter(
// CHECK:           loop reduce(%p < %k)
opsmith.def @filter(%x: f32[%n], %w: f32[%k]) -> (%y: f32[%n]) specialize %k for 5 {
  %y[%i] = sum(%w[%p] * %x[%i + %p] else 0 for %p < %k)
}
