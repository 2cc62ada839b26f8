// RUN: opsmith-opt %s %to-loops --opsmith-slice-scatters | FileCheck %s

// CHECK-LABEL: def @overlap_add(
// CHECK:         loop parallel(%r < %rows) {
// CHECK-NEXT:      loop parallel(%[[T:.*]] < %n, %[[C:.*]] < %d) {
// CHECK:             set %y_view[%r, %[[T]], %[[C]]]
// CHECK:           loop sequential(%i < %k, %j < %m) parallel(%c < %d) {
// CHECK:             update add %y_view[%r, %i + %j, %c], %v if %{{[0-9]+}} : f32
opsmith.def @overlap_add(%y: inout f32[%rows, %n, %d], %k: index, %m: index, %v: f32) {
  scatter add %y from 0 over (%r < %rows, %i < %k, %j < %m, %c < %d) {
    put %v at [%r, %i + %j, %c] else skip : f32
  }
}
