// RUN: opsmith-opt %s --opsmith-plan-kernels --opsmith-outline-kernels --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n] () {
    // expected-error @below {{a pack inside a kernel must be its nest's only axis}}
    nest [pack %p, %n] () {}
  }
  return
}

// -----

// Each cursor of a pack that a thread loops over takes a table.
func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{bytes of kernel parameters, and CUDA allows 4096; split it}}
  opsmith.nest [%n] () {
    nest [pack %p] (%a = %n step [%p], %b = %n step [%p], %c = %n step [%p], %d = %n step [%p],
                    %e = %n step [%p], %f = %n step [%p], %g = %n step [%p]) {}
  }
  return
}
