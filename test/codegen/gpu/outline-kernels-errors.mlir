// RUN: opsmith-opt %s --opsmith-plan-kernels --opsmith-outline-kernels --verify-diagnostics

// Each cursor of a pack that a thread loops over takes a table, unless another has the same steps.
func.func @f(%p: !llvm.ptr, %q: !llvm.ptr, %r: !llvm.ptr, %s: !llvm.ptr, %t: !llvm.ptr,
             %u: !llvm.ptr, %v: !llvm.ptr, %n: index) {
  // expected-error @below {{bytes of kernel parameters, and CUDA allows 4096; split it}}
  opsmith.nest [%n] () {
    nest [pack %p] (%a = %n step [%p], %b = %n step [%q], %c = %n step [%r], %d = %n step [%s],
                    %e = %n step [%t], %f = %n step [%u], %g = %n step [%v]) {}
  }
  return
}
