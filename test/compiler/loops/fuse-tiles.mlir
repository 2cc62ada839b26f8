// RUN: opsmith-opt %s %to-loops --opsmith-fuse-tiles | FileCheck %s

// Each tile fills its own part of the temp, and then reads it.
// CHECK-LABEL: def @blur(
// CHECK-NOT:     scratch
// CHECK:         loop parallel(%{{.*}} ceildiv {{.*}}) cost
// CHECK:           %[[PART:[a-z_0-9]+]] = {{.*}}scratch "t"
// CHECK:           set %[[PART]][
// CHECK:           get %[[PART]][
// CHECK:           get %[[PART]][
// CHECK:           set %y_view[
opsmith.def @blur(%x: f32[%h, %w]) -> (%y: f32[%h - 2, %w]) {
  %t[%i < %h, %j < %w] = %x[%i, %j] + %x[%i, %j + 1] else 0
  %y[%i, %j] = %t[%i, %j] + %t[%i + 2, %j]
}

// A tile may need any row of the temp.
// CHECK-LABEL: def @looked_up(
// CHECK:         scratch "t" [%h, %w]
// CHECK-NOT:     cost
opsmith.def @looked_up(%x: f32[%h, %w], %ids: i64[%h]) -> (%y: f32[%h, %w]) {
  %t[%i < %h, %j < %w] = %x[%i, %j] + %x[%i, %j + 1] else 0
  %y[%i, %j] = %t[%i, %j] + %t[%ids[%i], %j] else 0
}

// A tile would overwrite the halo of the next.
// CHECK-LABEL: def @in_place(
// CHECK:         scratch "t" [%h, %w]
// CHECK-NOT:     cost
opsmith.def @in_place(%x: inout f32[%h, %w]) {
  %t[%i < %h, %j < %w] = %x[%i, %j] + %x[%i, %j + 1] else 0
  %x[%i, %j] = %t[%i, %j] + %t[%i - 1, %j] else 0
}
