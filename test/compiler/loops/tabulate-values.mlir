// RUN: opsmith-opt %s %to-loops --opsmith-tabulate-values | FileCheck %s

// CHECK-LABEL: def @by_column(
// CHECK:         %[[TABLE:[a-z_]+]] = scratch "tabulated values" [%n]
// CHECK:         loop parallel(%j < %n) {
// CHECK:           %[[COS:.*]] = cos
// CHECK-NEXT:      set %[[TABLE]][%j], %[[COS]]
// CHECK:         loop parallel(%i < %m, %j < %n) {
// CHECK-NOT:       cos
// CHECK:           get %[[TABLE]][%j]
opsmith.def @by_column(%x: f32[%m, %n], %f: f32) -> (%y: f32[%m, %n]) {
  %y[%i, %j] = %x[%i, %j] * cos(f32(%j) * %f)
}

// LLVM moves this value out of the innermost loop.
// CHECK-LABEL: def @by_row(
// CHECK-NOT:     scratch
opsmith.def @by_row(%x: f32[%m, %n], %f: f32) -> (%y: f32[%m, %n]) {
  %y[%i, %j] = %x[%i, %j] * cos(f32(%i) * %f)
}

// CHECK-LABEL: def @cheap(
// CHECK-NOT:     scratch
opsmith.def @cheap(%x: f32[%m, %n], %f: f32) -> (%y: f32[%m, %n]) {
  %y[%i, %j] = %x[%i, %j] * (f32(%j) * %f)
}
