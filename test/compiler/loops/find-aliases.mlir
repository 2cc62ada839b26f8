// RUN: opsmith-opt %s %to-loops --opsmith-fuse --opsmith-find-aliases | FileCheck %s

// CHECK-LABEL: def @in_step(
// CHECK:         view %x {aliases = 4 : i64}
// CHECK-NEXT:    view %z :
opsmith.def @in_step(%x: f32[%n], %z: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %own = load %x[%i] : f32
    %left = load %z[%i - 1] else %own : f32
    yield %left : f32
  }
}

// As written, x is read before y is touched. Fusion moves that read into the loop that writes y.
// CHECK-LABEL: def @fused(
// CHECK:         view %x :
opsmith.def @fused(%x: f32[%n, %n]) -> (%y: f32[%n, %n]) {
  %kept = temp f32[%n, %n]
  call @copy(%kept, %x)
  map %y[%i, %j] {
    %v = load %kept[%j, %i] : f32
    yield %v : f32
  }
}

// An iteration may read all of its row before it writes any of it.
// CHECK-LABEL: def @by_rows(
// CHECK:         view %x {aliases = 2 : i64}
opsmith.def @by_rows(%x: f32[%m, %n]) -> (%y: f32[%m, %n]) {
  call @softmax(%x, 1) -> (%y)
}

// CHECK-LABEL: def @fails_later(
// CHECK:         view %x :
opsmith.def @fails_later(%x: i1[%n]) -> (%y: i1[%n]) {
  call @copy(%y, %x)
  for (%i < %n) {
    %is_set = load %y[%i] : i1
    check %is_set, value "not set"
  }
}
