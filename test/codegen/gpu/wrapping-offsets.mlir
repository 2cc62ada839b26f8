// RUN: opsmith-opt %s --opsmith-cuda-pipeline=from=llvm | FileCheck %s

// The second offset is the 32-bit sum, which may wrap, extended afterwards. It must not be derived
// from the first address.
// CHECK: .entry f({{.*}}add.s32
gpu.module @kernels {
  llvm.func @f(%p: !llvm.ptr<1>, %a: i32, %b: i32) attributes {nvvm.kernel} {
    llvm.return
  }
}
