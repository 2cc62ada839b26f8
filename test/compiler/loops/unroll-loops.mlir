// RUN: opsmith-opt %s %to-loops --opsmith-unroll-loops | FileCheck %s

// Both results of a pixel share each read of it.
// CHECK-LABEL: def @colors(
// CHECK:         loop parallel(%i < %n) {
// CHECK-NOT:       loop
// CHECK:           %[[M00:.*]] = get %m_view[0, 0]
// CHECK-NEXT:      %[[M10:.*]] = get %m_view[1, 0]
// CHECK-NEXT:      %[[X0:.*]] = get %x_view[%i, 0]
// CHECK-NEXT:      mul %[[M00]], %[[X0]]
// CHECK-NEXT:      mul %[[M10]], %[[X0]]
// CHECK:           get %x_view[%i, 1]
// CHECK-NOT:       get
// CHECK:           set %y_view[%i, 0]
// CHECK-NEXT:      set %y_view[%i, 1]
opsmith.def @colors(%x: f32[%n, 2], %m: f32[2, 2]) -> (%y: f32[%n, 2]) {
  %y[%i, %c] = sum(%m[%c, %p] * %x[%i, %p] for %p < 2)
}

// A temp with constant subscripts becomes values. The second step sees what the first wrote.
// CHECK-LABEL: def @small_temp(
// CHECK:         loop parallel(%i < %n) {
// CHECK-NEXT:      %[[A:.*]] = get %x_view[%i, 0]
// CHECK-NEXT:      %[[B:.*]] = get %x_view[%i, 1]
// CHECK-NEXT:      %[[FIRST:.*]] = mul %[[A]], %[[B]]
// CHECK-NEXT:      %[[SECOND:.*]] = mul %[[B]], %[[FIRST]]
// CHECK-NEXT:      sub %[[FIRST]], %[[SECOND]]
opsmith.def @small_temp(%x: f32[%n, 2]) -> (%y: f32[%n]) {
  for (%i < %n) {
    %t[%c < 2] = %x[%i, %c]
    loop (%k < 2) { %t[%k] *= %t[1 - %k] }
    %y[%i] = %t[0] - %t[1]
  }
}

// This axis fills vectors by itself.
// CHECK-LABEL: def @long_axis(
// CHECK:         loop reduce(%p < 64)
opsmith.def @long_axis(%x: f32[%n, 64]) -> (%y: f32[%n]) {
  %y[%i] = sum(%x[%i, %p] for %p < 64)
}

// The planner can merge these two axes.
// CHECK-LABEL: def @copy(
// CHECK:         loop parallel(%i < %n, %c < 3) {
opsmith.def @copy(%x: f32[%n, 3]) -> (%y: f32[%n, 3]) {
  %y[%i, %c] = %x[%i, %c]
}

// An empty axis takes the loop's other axes with it.
// CHECK-LABEL: def @empty_axis(
// CHECK:         loop parallel(%i < %n) {
// CHECK-NOT:       loop
// CHECK:           set %y_view[%i]
opsmith.def @empty_axis(%x: f32[%n], %m: index) -> (%y: f32[%n]) {
  for (%i < %n) {
    loop (%s < %m, %t < 0) { %y[%i] += %x[%i] }
    %y[%i] += sum(%x[%i] for %p < 0 for %q < %m)
  }
}
