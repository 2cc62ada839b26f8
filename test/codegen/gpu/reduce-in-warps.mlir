// RUN: opsmith-opt %s --opsmith-cuda-pipeline=stop-after=nests \
// RUN:   --opsmith-reduce-in-warps | FileCheck %s

// CHECK-LABEL: func @columns.only
// CHECK:           attributes {team = 32 : i64}
// CHECK:             fold
// CHECK:                 read {{.*}} -> vector<4xf32>
// CHECK:               } else {
// CHECK-COUNT-4:         read {{.*}} -> f32
// CHECK-COUNT-5:     gpu.shuffle xor
// CHECK:             nvvm.bar.warp.sync
// CHECK:             scf.if
// CHECK-NEXT:          write
// CHECK:         } else {
// CHECK-NOT:       gpu.shuffle
opsmith.def @columns(%x: f32[%m, %n]) -> (%out: f32[%n]) {
  call @sum(%x, 0) -> (%out)
}

// A block shares a long row of a `for`, and its warps combine their results through shared memory.
// CHECK-LABEL: func @centered.only
// CHECK:           attributes {team = 256 : i64}
// CHECK-COUNT-5:     gpu.shuffle xor
// CHECK:             buffer shared
// CHECK:             gpu.barrier
// CHECK:           attributes {team = 32 : i64}
opsmith.def @centered(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  for (%i < %m) {
    %mean = sum(%x[%i, %j] for %j < %n) / %n
    %out[%i, %j] = %x[%i, %j] - %mean
  }
}
