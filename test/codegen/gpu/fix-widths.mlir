// RUN: opsmith-opt %s --opsmith-fix-widths | FileCheck %s

// CHECK-LABEL: gpu.func @f_32(
// CHECK:         %[[N:.*]] = llvm.load %{{.*}} -> i32
// CHECK:         llvm.getelementptr %{{.*}}[9]
// CHECK:         %[[HIGH:.*]] = llvm.call_intrinsic "llvm.nvvm.mulhi.ui"(%[[N]], %{{.*}})
// CHECK:         %[[SUM:.*]] = arith.addi %[[HIGH]], %[[N]]
// CHECK:         arith.shrui %[[SUM]]
// CHECK:         arith.constant 2147483647 : i32
// CHECK-LABEL: gpu.func @f_64(
// CHECK:         llvm.getelementptr %{{.*}}[10]
// CHECK:         arith.mului_extended {{.*}} : i64
// CHECK:         arith.constant 9223372036854775807 : i64
gpu.module @kernels {
  gpu.func @f(%words: !llvm.ptr) kernel {
    %n = opsmith.slot 1 : index
    %q = opsmith.divide %n by slot 8
    %open = arith.constant 9223372036854775807 : index
    gpu.return
  }
}
