// RUN: opsmith-opt %s --opsmith-plan-kernels --opsmith-outline-kernels --verify-diagnostics

// Each pack that a thread loops over takes a table.
func.func @f(%p: !llvm.ptr, %q: !llvm.ptr, %r: !llvm.ptr, %s: !llvm.ptr, %t: !llvm.ptr,
             %u: !llvm.ptr, %v: !llvm.ptr, %n: index) {
  // expected-error @below {{bytes of kernel parameters, and CUDA allows 4096; split it}}
  opsmith.nest [%n] () {
    nest [pack %p] (%a = %n step [%p]) {}
    nest [pack %q] (%a = %n step [%q]) {}
    nest [pack %r] (%a = %n step [%r]) {}
    nest [pack %s] (%a = %n step [%s]) {}
    nest [pack %t] (%a = %n step [%t]) {}
    nest [pack %u] (%a = %n step [%u]) {}
    nest [pack %v] (%a = %n step [%v]) {}
  }
  return
}
