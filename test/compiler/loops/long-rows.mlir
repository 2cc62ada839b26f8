// RUN: opsmith-opt %s --opsmith-inline --opsmith-check-accesses --opsmith-form-loops=for-gpu \
// RUN:   --opsmith-split-long-rows --opsmith-share-scans | FileCheck %s --implicit-check-not=scan_term

// CHECK-LABEL: def @centered(
// CHECK:         expr 263 >= %m and {{.*}} >= 8192
// CHECK:           loop parallel(%i < %m) {
// CHECK:             set %[[SUMS:[a-z_]*]][%i]
// CHECK:           loop parallel(%i < %m, %j < %n) {
// CHECK:             get %[[SUMS]][%i]
// CHECK:         } else {
opsmith.def @centered(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  for (%i < %m) {
    %mean = sum(%x[%i, %j] for %j < %n) / %n
    %out[%i, %j] = %x[%i, %j] - %mean
  }
}

// CHECK-LABEL: def @peaks(
// CHECK:           scratch "totals of pieces"
// CHECK:           attributes {in_warps}
// CHECK-COUNT-6:     exchange
// CHECK:           attributes {in_warps}
// CHECK:             set %out_view
// CHECK:         } else {
// CHECK:           loop sequential(%j < %n)
opsmith.def @peaks(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  %out[%i, %j] = scan(%x[%i, %j] along %j by max)
}
