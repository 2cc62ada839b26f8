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
// CHECK-NEXT:        scf.if
// CHECK-NEXT:          write
// CHECK:         } else {
// CHECK-NOT:       gpu.shuffle
opsmith.def @columns(%x: f32[%m, %n]) -> (%out: f32[%n]) {
  call @sum(%x, 0) -> (%out)
}
