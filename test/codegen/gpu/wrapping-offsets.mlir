// RUN: opsmith-opt %s --opsmith-cuda-pipeline=from=llvm | FileCheck %s

// The second offset is the 32-bit sum, which may wrap, extended afterwards. It must not be derived
// from the first address.
// CHECK: .entry f({{.*}}add.s32
gpu.module @kernels {
  llvm.func @f(%p: !llvm.ptr<1>, %a: i32, %b: i32) attributes {nvvm.kernel} {
    %sum = llvm.add %a, %b : i32
    %first = llvm.sext %a : i32 to i64
    %second = llvm.sext %sum : i32 to i64
    %near = llvm.getelementptr %p[%first] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
    %far = llvm.getelementptr %p[%second] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
    llvm.store %a, %near : i32, !llvm.ptr<1>
    llvm.store %b, %far : i32, !llvm.ptr<1>
    llvm.return
  }
}
