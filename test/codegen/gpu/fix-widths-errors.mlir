// RUN: opsmith-opt %s --opsmith-fix-widths --verify-diagnostics

gpu.module @kernels {
  // expected-error @below {{needs a kernel of words, with only slots and divisions left}}
  gpu.func @f(%words: !llvm.ptr) kernel {
    %p = opsmith.buffer 4
    gpu.return
  }
}
