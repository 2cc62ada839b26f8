// RUN: opsmith-opt %s --opsmith-map-threads | FileCheck %s

// CHECK-DAG: gpu.block_id x
// CHECK-DAG: gpu.thread_id x
// CHECK:     %[[BLOCKS:.*]] = gpu.grid_dim x
// CHECK:     %[[THREADS:.*]] = arith.muli %[[BLOCKS]], %c256
// CHECK:     scf.for %[[PIECE:.*]] = %{{.*}} to %{{.*}} step %[[THREADS]]
// CHECK:       opsmith.divide %[[PIECE]] by slot
// CHECK:       nest [%c4{{.*}}] (
// CHECK-NEXT:      step [%c4{{.*}}] bytes 4,
// CHECK-NEXT:      step [%c4{{.*}}] bytes 4) attributes {unroll = #opsmith.unroll<lanes = 4, aligned = true>}
// CHECK:       } else {
// CHECK:         %[[COUNT:.*]] = arith.minsi %{{.*}}, %c4
// CHECK:         nest [%[[COUNT]]] (
// CHECK:             attributes {unroll = #opsmith.unroll<lanes = 4>}
gpu.module @kernels {
  gpu.func @copy_flat(%words: !llvm.ptr) kernel {
    %p = opsmith.slot 90 : !llvm.ptr
    opsmith.grid <lanes = 4, axes = 2, roles = [1, 5], widths = [4, 4]> {
    ^bb0(%to: index, %from: index):
      %v = read %p[%from : index] -> f32
      write %v to %p[%to] : f32
    }
    gpu.return
  }
}
