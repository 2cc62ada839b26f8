// RUN: opsmith-opt %s %to-loops --opsmith-bind-views | FileCheck %s

// CHECK-LABEL: def @assign(
// CHECK:         %[[TABLED:.*]] = view %x {tabled}
// CHECK-NEXT:    %[[PLAIN:.*]] = view %x :
// CHECK:           slot {{.*}} : f32
// CHECK-NEXT:      set %[[TABLED]][
// CHECK:           get %v_view
// CHECK-NEXT:      set %[[TABLED]][
// CHECK:           slot {{.*}} : f32
// CHECK-NEXT:      set %[[PLAIN]][
// CHECK:           get %v_view
// CHECK-NEXT:      set %[[PLAIN]][
opsmith.def @assign(%x: inout f32[*%all], %index: subscript<%x>, %v: f32[broadcast *%all] or f32) {
  map %x[%p] {
    %own = load %v[%p] : f32
    yield %own : f32
  }
}
