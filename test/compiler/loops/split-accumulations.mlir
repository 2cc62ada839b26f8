// RUN: opsmith-opt %s %to-loops --opsmith-split-accumulations | FileCheck %s
// RUN: opsmith-opt %s %to-loops --opsmith-split-accumulations=in-blocks=false | FileCheck %s --check-prefix=WHOLE

// The blocks run in order. Each stores its rows' temps, and adds one contraction to the target.
// CHECK-LABEL: def @weights(
// CHECK:         loop sequential(%{{.*}} < %m ceildiv %[[ROWS:[0-9]+]]) cost
// CHECK:           scratch "slopes" [min(%[[ROWS]], {{.*}}), %n]
// CHECK:           loop parallel(%p < %k, %j < %n) {
// CHECK:             %[[SUM:.*]] = contract (
// CHECK:             %[[OLD:.*]] = get %w_view[%p, %j]
// CHECK:             %[[NEW:.*]] = add %[[OLD]], %[[SUM]]
// CHECK:             set %w_view[%p, %j], %[[NEW]]

// WHOLE-LABEL: def @weights(
// WHOLE:         scratch "slopes" [%m, %n]
// WHOLE:         loop parallel(%i < %m) {
// WHOLE:         loop parallel(%p < %k, %j < %n) {
// WHOLE:           contract (%i < %m)
// WHOLE-NOT:     update
opsmith.def @weights(%x: f32[%m, %k], %g: f32[%m, %n]) -> (%w: f32[%k, %n]) {
  for (%i < %m) {
    %slopes[%j < %n] = tanh(%g[%i, %j])
    %w[%p, %j] += %x[%i, %p] * %slopes[%j] for %p < %k, %j < %n
  }
}

// A loop that only scatters at computed indices stays in order.
// CHECK-LABEL: def @computed(
// CHECK:         loop sequential(%i < %m) attributes {unordered} {
// CHECK-NEXT:      loop sequential(%p < %k) {
// CHECK:             update add %y_view[

// WHOLE-LABEL: def @computed(
// WHOLE-NOT:     unordered
// WHOLE:         update add %y_view[
opsmith.def @computed(%x: f32[%m, %k], %ids: i64[%m, %k], %y: inout f32[%n]) {
  for (%i < %m) {
    %y[%ids[%i, %p]] += %x[%i, %p] for %p < %k
  }
}
