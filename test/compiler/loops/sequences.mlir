// RUN: opsmith-opt %s %to-loops | FileCheck %s

// Each row gets its zeros just before the part of it that is written.
// CHECK-LABEL: def @triangle(
// CHECK:         loop parallel(%i < %n) {
// CHECK-NEXT:      loop parallel(%[[j:.*]] < %n) {
// CHECK-NEXT:        %[[zero:.*]] = constant 0
// CHECK-NEXT:        set %y_view[%i, %[[j]]], %[[zero]]
// CHECK:           loop parallel(%j < %i + 1) {
opsmith.def @triangle(%x: f32[%n, %n]) -> (%y: f32[%n, %n]) {
  for (%i < %n) { %y[%i, %j <= %i] = %x[%i, %j] }
}

// Two stores cover each row, so it needs no zeros.
// CHECK-LABEL: def @covered(
// CHECK-NOT:     constant 0 : f32
opsmith.def @covered(%x: f32[%n]) -> (%y: f32[%n, 2]) {
  %y[%i, 0], %y[%i, 1] = %x[%i], -%x[%i]
}

// A range from data is checked at its ends, with no loop over it.
// CHECK-LABEL: def @segments(
// CHECK:         loop sequential(%i < %m) {
// CHECK-NOT:       loop
// CHECK:           fail_if
// CHECK:         loop parallel(%i < %m) {
// CHECK:           loop reduce(
opsmith.def @segments(%x: f32[%n], %ends: i64[%m, 2]) -> (%y: f32[%m]) {
  %y[%i] = sum(%x[%p] for %ends[%i, 0] <= %p < %ends[%i, 1])
}

// CHECK-LABEL: def @halved(
// CHECK:         loop parallel(%i < %n) {
// CHECK:           loop sequential({{.*}}) from (
// CHECK:             repeat_if
opsmith.def @halved(%x: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %v = %x[%i]
    while %v > 1 { %v /= 2 }
    yield %v
  }
}

// A scan of f32 carries an f64.
// CHECK-LABEL: def @running(
// CHECK:         loop parallel(%i < %m) {
// CHECK:           loop sequential(%j < %n) from ({{.*}}) : f64 {
opsmith.def @running(%x: f32[%m, %n]) -> (%y: f32[%m, %n]) {
  %y[%i, %j] = scan(%x[%i, %j] along %j)
}
