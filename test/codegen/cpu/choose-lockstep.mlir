// RUN: opsmith-opt %s --opsmith-cpu-pipeline='cpu=x86-64-v3 stop-after=nests' \
// RUN:   --opsmith-choose-variants=cpu=x86-64-v3 --opsmith-order-axes --opsmith-parallelize \
// RUN:   --opsmith-choose-lockstep=cpu=x86-64-v3 --canonicalize --cse | FileCheck %s

// There are two versions for dense lanes, in long and in short rows, then one for any steps, and the
// scalar nest. The walk as written remains for the calls in which it is faster.
// CHECK-LABEL: func @recurrence.only(
// CHECK:         omp.parallel
// CHECK:         opsmith.walk
// CHECK:           call @tile_copy
// CHECK:           %x_at = {{.*}}, %c4] bytes 4 {{.*}} {lanes = 32 : i64, role = #opsmith.role<lockstep>}
// CHECK:             nest [ordered %n]
// CHECK:           %x_at = {{.*}}, %c4] bytes 4 {{.*}} {lanes = 8 : i64, role = #opsmith.role<lockstep>}
// CHECK:           {lanes = 8 : i64, role = #opsmith.role<lockstep>}
// CHECK:           %x_at = {{.*}} likely 1) {
// CHECK:         opsmith.walk
// CHECK:           {variants =
opsmith.def @recurrence(%x: f32[%m, %n]) -> (%y: f32[%m]) {
  for (%b < %m) {
    %state = f32(0)
    loop (%t < %n) { %state = %x[%b, %t] - %state * %state }
    %y[%b] = %state
  }
}

// This sum only streams through memory.
// CHECK-LABEL: func @row_sums.only(
// CHECK-NOT:     lockstep
opsmith.def @row_sums(%x: f32[%m, %n]) -> (%y: f32[%m]) {
  %y[%b] = sum(%x[%b, %t] for %t < %n)
}
