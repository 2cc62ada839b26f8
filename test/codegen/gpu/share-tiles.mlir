// RUN: opsmith-opt %s --opsmith-share-tiles | FileCheck %s

// A tile has 32 rows of 33 elements.
// CHECK-LABEL: gpu.func @copy_tiled(
// CHECK:         %[[P:.*]] = opsmith.slot 90
// CHECK:         %[[TILE:.*]] = opsmith.buffer shared 4224
// CHECK:         scf.for
// CHECK:           %[[V:.*]] = read %[[P]][
// CHECK-NEXT:      write %[[V]] to %[[TILE]][
// CHECK:           gpu.barrier
// CHECK:           %[[W:.*]] = read %[[TILE]][
// CHECK-NEXT:      write %[[W]] to %[[P]][
// CHECK:           gpu.barrier
// CHECK-LABEL: gpu.func @copy_flat(
// CHECK:         opsmith.grid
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
