// RUN: not env PATH=%build/bin opsmith-opt %s --opsmith-cuda-pipeline=from=nvvm 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: %if toolkit %{ opsmith-opt %s --opsmith-cuda-pipeline=from=nvvm | FileCheck %s --implicit-check-not=.extern %}

// ABSENT: the kernels need __nv_expf from libdevice, which comes with the CUDA Toolkit
// CHECK:  ex2.approx
gpu.module @kernels {
  gpu.func @f(%p: !llvm.ptr, %x: f32) kernel {
    %y = math.exp %x : f32
    llvm.store %y, %p : f32, !llvm.ptr
    gpu.return
  }
}
