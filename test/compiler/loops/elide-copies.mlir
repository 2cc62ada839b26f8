// RUN: opsmith-opt %s %to-loops --opsmith-elide-copies | FileCheck %s

// CHECK-LABEL: def @elided(
// CHECK-NOT:     scratch
// CHECK:         update add %y_view[
// CHECK-NOT:     set %y_view
opsmith.def @elided(%x: f32[%m], %ids: i64[%m], %n: index) -> (%y: f32[%n]) {
  %sums = temp f32[%n]
  %sums[%ids[%i]] += %x[%i] for %i < %m
  %y[%j] = %sums[%j]
}

// The temp holds f32, and the copy rounds it once.
// CHECK-LABEL: def @halves(
// CHECK:         scratch "sums"
// CHECK:         set %y_view
opsmith.def @halves(%x: f16[%m], %ids: i64[%m], %n: index) -> (%y: f16[%n]) {
  %sums = temp f16[%n]
  %sums[%ids[%i]] += %x[%i] for %i < %m
  %y[%j] = %sums[%j]
}

// CHECK-LABEL: def @transposed(
// CHECK:         scratch "sums"
opsmith.def @transposed(%x: f32[%m], %ids: i64[%m], %n: index) -> (%y: f32[%n, %n]) {
  %sums = temp f32[%n, %n]
  %sums[%ids[%i], 0] += %x[%i] for %i < %m
  %y[%j, %k] = %sums[%k, %j]
}

// CHECK-LABEL: def @changed_later(
// CHECK:         scratch "sums"
opsmith.def @changed_later(%x: f32[%m], %ids: i64[%m], %n: index) -> (%y: f32[%n], %z: f32[%n]) {
  %sums = temp f32[%n]
  %sums[%ids[%i]] += %x[%i] for %i < %m
  %y[%j] = %sums[%j]
  %sums[%ids[%i]] += 1 for %i < %m
  %z[%j] = 2 * %sums[%j]
}

// An `inout` tensor has values of its own until the copy.
// CHECK-LABEL: def @in_place(
// CHECK:         scratch "sums"
opsmith.def @in_place(%y: inout f32[%n], %x: f32[%m], %ids: i64[%m]) {
  %sums = temp f32[%n]
  %sums[%ids[%i]] += %x[%i] for %i < %m
  %y[%j] = %sums[%j]
}
