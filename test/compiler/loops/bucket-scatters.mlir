// RUN: opsmith-opt %s %to-loops --opsmith-split-accumulations=in-blocks=false --opsmith-bucket-scatters | FileCheck %s

// The columns stay parallel, and a thread adds up the rows of one bucket in order.
// CHECK-LABEL: def @rows(
// CHECK:         runtime "reserve_sort"
// CHECK:         opsmith.prepare
// CHECK:         opsmith.bucket
// CHECK:         loop parallel(%{{.*}} < %m, %j < %d) {
// CHECK:           loop sequential(
// CHECK:           set %y_view
opsmith.def @rows(%y: inout f32[%n, %d], %ids: i64[%m], %v: f32[%m, %d]) {
  %y[%ids[%i], %j] += %v[%i, %j] for %i < %m, %j < %d
}

// CHECK-LABEL: def @counts(
// CHECK-NOT:     opsmith.bucket
// CHECK:         loop parallel(%i < %m) {
// CHECK:           update add %y_view{{.*}} {atomic}
opsmith.def @counts(%y: inout i32[%n], %ids: i64[%m]) {
  %y[%ids[%i]] += 1 for %i < %m
}

// Each value of a loaded range first finds the rows that have it.
// CHECK-LABEL: def @bags(
// CHECK:         update min %first_owners{{.*}} {atomic}
// CHECK:         update max %last_owners{{.*}} {atomic}
// CHECK:         opsmith.bucket %{{.*}}[%count]
opsmith.def @bags(%y: inout f32[%n], %ids: i64[%count], %ends: i64[%m + 1], %g: f32[%m]) {
  for (%i < %m) {
    %y[%ids[%p]] += %g[%i] for %ends[%i] <= %p < %ends[%i + 1]
  }
}
