// RUN: opsmith-opt %s %to-loops --opsmith-find-contractions --opsmith-block-loops | FileCheck %s

// The depth is ragged. A block contracts over its core, and each row then adds its own edge.
// CHECK-LABEL: def @lower_times(
// CHECK:         loop parallel({{.*}}) cost
// CHECK:           %[[CORE:[0-9]+]]:2 = loop sequential(
// CHECK:             max
// CHECK-NEXT:        min
// CHECK:           %[[FIRST:.*]] = cast %[[CORE]]#0
// CHECK:           %[[SUMS:[a-z_]+]] = scratch "ragged sums"
// CHECK:           contract (%j = %[[FIRST]] to
// CHECK:           %[[SUM:.*]] = get %[[SUMS]][
// CHECK:           %[[EDGE:.*]] = loop reduce(%j = %[[FIRST]] + {{.*}} to %i{{[_0-9]*}} + 1)
// CHECK:           add %[[SUM]], %[[EDGE]]
// CHECK:         } else {
// CHECK:           loop reduce(%j < %i + 1)
opsmith.def @lower_times(%a: f32[%m, %m], %v: f32[%m, %d]) -> (%y: f32[%m, %d]) {
  %y[%i, %p] = sum(%a[%i, %j] * %v[%j, %p] for %j <= %i)
}

// This is no sum of products.
// CHECK-LABEL: def @lower_peaks(
// CHECK-NOT:     contract
opsmith.def @lower_peaks(%a: f32[%m, %m], %v: f32[%m, %d]) -> (%y: f32[%m, %d]) {
  %y[%i, %p] = max(%a[%i, %j] * %v[%j, %p] for %j <= %i)
}
