// RUN: opsmith-opt %s %to-loops --opsmith-straighten-indices --opsmith-form-nests --canonicalize | FileCheck %s

// The cursor follows the index's main branch, and a guard says where that holds.
// CHECK-LABEL: func @clamped(
// CHECK:         %x_at = {{.*}} bytes 4 likely 1
// CHECK:         within
// CHECK:         arith.select
opsmith.def @clamped(%x: f32[%n], %k: index) -> (%out: f32[%n]) {
  map %out[%i] {
    %v = load %x[min(max(%i - %k, 0), %n - 1)] : f32
    yield %v : f32
  }
}

// CHECK-LABEL: func @reflected(
// CHECK:         %x_at = {{.*}} bytes 4 likely 1
// CHECK:         within
opsmith.def @reflected(%x: f32[%n], %k: index) -> (%out: f32[%n]) {
  map %out[%i] {
    %v = load %x[%n - 1 - abs(%n - 1 - abs(%i - %k))] : f32
    yield %v : f32
  }
}

// CHECK-LABEL: func @wrapped(
// CHECK:         %x_at = {{.*}} bytes 4 likely 1
// CHECK:         within
opsmith.def @wrapped(%x: f32[%n], %k: index) -> (%out: f32[%n]) {
  map %out[%i] {
    %v = load %x[(%i + %k) mod %n] : f32
    yield %v : f32
  }
}

// A pattern that repeats has no main branch.
// CHECK-LABEL: func @periodic(
// CHECK-NOT:     within
opsmith.def @periodic(%x: f32[%n]) -> (%out: f32[%n]) {
  map %out[%i] {
    %v = load %x[%i mod 2] : f32
    yield %v : f32
  }
}
