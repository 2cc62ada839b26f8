// RUN: opsmith-opt %project/examples/spellings.mlir --opsmith-inline --opsmith-instantiate=dtypes=f32 %to-loops \
// RUN:   --opsmith-find-contractions --opsmith-distribute-loops | FileCheck %s

// CHECK-LABEL: def @in_for.f32(
// CHECK-NOT:     scratch
// CHECK:         loop parallel(%e < %q, %i < %m, %j < %n) {
// CHECK-NEXT:      contract

// CHECK-LABEL: def @by_element.f32(
// CHECK-NOT:     scratch
// CHECK:         loop parallel(%j < %n, %i < %m) {
// CHECK-NEXT:      contract
// CHECK-NOT:       loop
// CHECK:           set

// CHECK-LABEL: def @gated.f32(
// CHECK:         %inner_sums = {{.*}}scratch "inner sums" [%m, %n]
// CHECK:         loop parallel(%i < %m, %j < %n) {
// CHECK-NEXT:      contract
// CHECK:           set %inner_sums[%i, %j]
// CHECK:         loop parallel(%i < %m, %j < %n) {
// CHECK-NEXT:      get %inner_sums[%i, %j]
// CHECK-NEXT:      contract

// Each norm is computed once.
// CHECK-LABEL: def @distances.f32(
// CHECK:         scratch "inner sums" [%m]
// CHECK:         scratch "inner sums" [%n]
// CHECK:         contract

// These would need scratch for all rows.
// CHECK-LABEL: def @best_match.f32(
// CHECK-NOT:     scratch
// CHECK-LABEL: def @two_layers.f32(
// CHECK:         loop parallel(%b < *%batch) {
// CHECK-NEXT:      scratch "hidden" [%h]
