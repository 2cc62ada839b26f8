// RUN: opsmith-opt %s %to-loops --opsmith-form-sweeps | FileCheck %s

// The maximum and both sums are one reduction. The loop as it was remains for other calls.
// CHECK-LABEL: def @causal(
// CHECK:         loop parallel(%i < %n, %p < %c) {
// CHECK:           %{{.*}}:3 = loop reduce(%j <
// CHECK:             %[[SCORE:.*]] = contract (
// CHECK:             %[[WIDE:.*]] = cast %[[SCORE]]
// CHECK:             sweep terms(%[[WIDE]], {{.*}}) value({{.*}}) range({{.*}}) {groups = array<i32: 1, 2>, half = bf16, online}
// CHECK-NOT:     scratch
// CHECK:         } else {
// CHECK:           scratch "s"
opsmith.def @causal(%q: bf16[%n, %d], %k: bf16[%n, %d], %v: bf16[%n, %c]) -> (%out: bf16[%n, %c]) {
  for (%i < %n) {
    %s[%j <= %i] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %peak = max(%s[%j] for %j <= %i)
    %total = sum(exp(%s[%j] - %peak) for %j <= %i)
    %out[%i, %p] = sum(exp(%s[%j] - %peak) / %total * %v[%j, %p] for %j <= %i)
  }
}

// A scatter along the keys is a sweep the other way round, which reads what the first has stored.
// CHECK-LABEL: def @shared(
// CHECK:         %[[PEAKS:.*]] = opsmith.scratch "values of rows" [%n]
// CHECK:         loop parallel(%i < %n) {
// CHECK:           set %[[PEAKS]][%i]
// CHECK:         loop parallel(%j < {{.*}}, %p < %d) {
// CHECK:           loop reduce(%i < %n)
// CHECK:             get %[[PEAKS]][%i]
// CHECK:             sweep {{.*}} {groups = array<i32: 1, 2>, range_of_rows}
opsmith.def @shared(%q: f32[%n, %d], %k: f32[%n, %d]) -> (%out: f32[%n, %d]) {
  for (%i < %n) {
    %s[%j <= %i] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %peak = max(%s[%j] for %j <= %i)
    %out[%j, %p] += (%s[%j] - %peak) * %q[%i, %p] for %j <= %i, %p < %d
  }
}

// A score's neighbour is in another thread.
// CHECK-LABEL: def @neighbours(
// CHECK-NOT:     sweep
opsmith.def @neighbours(%q: f32[%m, %d], %k: f32[%n, %d]) -> (%out: f32[%m]) {
  for (%i < %m) {
    %s[%j < %n] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %out[%i] = sum(%s[%j] * (%s[%j - 1] else 0) for %j < %n)
  }
}
