// RUN: opsmith-opt %s --opsmith-embed-kernels='cuda-arch=sm_89 assembles=false' | FileCheck %s --implicit-check-not=gpu.module --implicit-check-not=ELF
// RUN: %if toolkit %{ opsmith-opt %s --opsmith-embed-kernels | FileCheck %s --check-prefix=CUBINS %}
// RUN: opsmith-opt %s --opsmith-embed-kernels=cuda-arch=simulator | FileCheck %s --check-prefix=SIMULATOR
// RUN: not opsmith-opt %s --opsmith-embed-kernels=cuda-arch=sm_1 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: sed 's|^// SECOND:||' %s | not opsmith-opt --opsmith-embed-kernels 2>&1 | FileCheck %s --check-prefix=TWO

// CHECK:     opsmith.runtime "launch"({{.*}}) {fallible}
// CHECK:     constant @kernels({{.*}}.target sm_89{{.*}}.entry f_flat_32
// CUBINS:    constant @kernels({{.*}}7FELF{{.*}}7FELF{{.*}}.target sm_80
// SIMULATOR: constant @kernels({{.*}}define ptx_kernel void @f_flat_32
// UNKNOWN:   unknown CUDA architecture 'sm_1'
// TWO:       all kernels must be in one module
func.func @f(%p: !llvm.ptr) {
  opsmith.launch "f" %p, %p bases [] <lanes = 1, axes = 1, roles = [], widths = []>
  return
}

gpu.module @kernels {
  llvm.func @f_flat_32() attributes {nvvm.kernel} { llvm.return }
}
// SECOND: gpu.module @more {}
