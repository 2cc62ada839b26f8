// RUN: opsmith-opt %s %to-loops --opsmith-privatize-scatters | FileCheck %s

// The copies are added to what the target held. The scatter as written remains for short calls.
// CHECK-LABEL: def @histogram(
// CHECK:         %[[COPIES:[a-z_]+]] = opsmith.scratch "counts copies" [%n ceildiv %[[SIZE:[0-9]+]], 256]
// CHECK:         loop parallel(%[[BLOCK:[a-z_0-9]+]] < %n ceildiv %[[SIZE]]) cost
// CHECK:           set %[[COPIES]][%[[BLOCK]],
// CHECK:           loop sequential(%{{.*}} = %[[BLOCK]] * %[[SIZE]] to
// CHECK:             update add %[[COPIES]][%[[BLOCK]],
// CHECK:         loop parallel(%[[BIN:[a-z_0-9]+]] < 256) {
// CHECK:           loop reduce(%{{.*}} < %n ceildiv %[[SIZE]])
// CHECK:           get %counts_view[%[[BIN]]]
// CHECK:           set %counts_view[%[[BIN]]]
// CHECK:         } else {
// CHECK-NEXT:      loop sequential(%i < %n) {
// CHECK:             update add %counts_view[
opsmith.def @histogram(%counts: inout f32[256], %x: ui8[%n]) {
  scatter add %counts over (%i < %n) { put 1 at [%x[%i]] else skip }
}

// The order of these values matters.
// CHECK-LABEL: def @last_wins(
// CHECK-NOT:     scratch
// CHECK:         loop sequential(%i < %n) {
// CHECK:           update set %y_view[
opsmith.def @last_wins(%y: inout f32[256], %ids: ui8[%n], %x: f32[%n]) {
  scatter set %y over (%i < %n) { put %x[%i] at [%ids[%i]] else skip }
}
