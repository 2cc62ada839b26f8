// RUN: opsmith-opt %s %to-loops --opsmith-solve-scatters | FileCheck %s

// The host checks that inverting the subscript cannot overflow. Each element of the target then
// carries its own sum through the iterations that reach it.
// CHECK-LABEL: def @overlap_add(
// CHECK:         "on a GPU, inverting the index into dimension n of 'y' overflows"
// CHECK:         prepare
// CHECK:         loop parallel(%[[T:.*]] < %n) {
// CHECK-NEXT:      %[[OLD:.*]] = get %y_view[%[[T]]]
// CHECK-NEXT:      %[[TOTAL:.*]] = loop sequential({{.*}}) from (%{{.*}} = %[[OLD]])
// CHECK:               get %x_view
// CHECK:           set %y_view[%[[T]]], %[[TOTAL]]
// CHECK-NOT:     update
opsmith.def @overlap_add(%x: f32[%k, %m], %hop: index, %y: inout f32[%n]) {
  scatter add %y over (%i < %k, %j < %m) {
    %v = load %x[%i, %j] : f32
    put %v at [%i * %hop + %j] else skip : f32
  }
}
