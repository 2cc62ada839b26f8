// RUN: opsmith-opt %s %to-loops --opsmith-find-contractions --opsmith-distribute-loops | FileCheck %s

// The sum is the same for each %i, so it is computed once for each row.
// CHECK-LABEL: def @shares(
// CHECK:         loop parallel(%b < %m) {
// CHECK:           loop reduce(%j < %n)
// CHECK:         loop parallel(%b < %m, %i < %n) {
// CHECK-NOT:       loop
opsmith.def @shares(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  %out[%b, %i] = %x[%b, %i] / sum(%x[%b, %j] for %j < %n)
}
