// RUN: opsmith-opt %s %to-loops --opsmith-find-records | FileCheck %s
// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests | FileCheck %s --check-prefix=NESTS

// CHECK-LABEL: def @gray(
// CHECK-DAG:     %[[DENSE:.*]] = view %x {interleaved} :
// CHECK-DAG:     %[[ANY:.*]] = view %x :
// CHECK:         loop parallel(%i < %n) {
// CHECK-COUNT-3:   get %[[DENSE]][
// CHECK:         } else {
// CHECK-COUNT-3:   get %[[ANY]][

// NESTS:         read %{{.*}} -> f32, f32, f32
opsmith.def @gray(%x: f32[%n, 3]) -> (%y: f32[%n]) {
  %y[%i] = %x[%i, 0] + %x[%i, 1] + %x[%i, 2]
}

// The length of a record must be a constant.
// CHECK-LABEL: def @any_width(
// CHECK-NOT:     interleaved
opsmith.def @any_width(%x: f32[%n, %c]) -> (%y: f32[%n]) {
  %y[%i] = %x[%i, 0] + %x[%i, 1] + %x[%i, 2]
}
