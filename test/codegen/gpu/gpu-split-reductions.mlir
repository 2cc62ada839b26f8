// RUN: opsmith-opt %s --opsmith-cuda-pipeline=stop-after=nests \
// RUN:   --opsmith-gpu-split-reductions | FileCheck %s --implicit-check-not=role

// The terms of a piece may be neighbours, which a warp shares. Fewer pieces then fill the GPU.
// CHECK-LABEL: func @columns.only
// CHECK:         opsmith.prepare
// CHECK:         runtime "allocate_partials"
// CHECK:         arith.constant 8192
// CHECK:         %[[PIECES:.*]] = arith.select
// CHECK:         %[[PARTIALS:.*]] = opsmith.runtime "partials"
// CHECK:         opsmith.nest [%[[PIECES]], %n]
// CHECK:           write %{{.*}} to %[[PARTIALS]]
// CHECK:         opsmith.nest [%n]
// CHECK:             nest [%[[PIECES]]]
// CHECK:               read %[[PARTIALS]]
opsmith.def @columns(%x: f32[%m, %n]) -> (%out: f32[%n]) {
  call @sum(%x, 0) -> (%out)
}
