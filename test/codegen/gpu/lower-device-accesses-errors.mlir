// RUN: opsmith-opt %s --opsmith-lower-device-accesses --verify-diagnostics

gpu.module @kernels {
  gpu.func @f(%p: !llvm.ptr, %at: vector<4xindex>) kernel {
    // expected-error @below {{a kernel cannot make an access of this type}}
    %v = opsmith.read %p[%at : vector<4xindex>] -> vector<4xf32>
    gpu.return
  }
}
