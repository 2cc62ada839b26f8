// RUN: opsmith-opt %s --opsmith-cuda-pipeline=stop-after=nests \
// RUN:   --opsmith-gpu-tile-contractions | FileCheck %s

// CHECK-LABEL: func @product.only
// CHECK:           attributes {team = 256 : i64}
// CHECK:             buffer shared 8704
// CHECK:             buffer shared 16896
// CHECK:             gpu.barrier
// CHECK-COUNT-512:   math.fma
// CHECK:           attributes {team = 256 : i64}
// CHECK-COUNT-2:     buffer shared 8704
// CHECK:             gpu.barrier
// CHECK-COUNT-256:   math.fma
// CHECK-NOT:         math.fma
// CHECK:             gpu.barrier
// CHECK:         } else {
// CHECK:           fold
opsmith.def @product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  call @matmul(%a, %b) -> (%out)
}
