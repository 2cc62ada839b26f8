// RUN: opsmith-opt %s --opsmith-cuda-pipeline=stop-after=nests \
// RUN:   --opsmith-stage-contractions | FileCheck %s

// CHECK-LABEL: func @product.only
// CHECK:           attributes {team = 256 : i64}
// CHECK-COUNT-2:     buffer shared 4352
// CHECK:             gpu.barrier
// CHECK-COUNT-256:   math.fma
// CHECK-NEXT:        gpu.barrier
// CHECK:         } else {
// CHECK:           fold
opsmith.def @product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  call @matmul(%a, %b) -> (%out)
}
