// RUN: opsmith-opt %s --opsmith-pass-words-by-value | FileCheck %s

// CHECK: @kernel(%{{.*}} {llvm.align = 8 : i64, llvm.byval = !llvm.array<80 x i8>})
llvm.func @kernel(%words: !llvm.ptr {llvm.dereferenceable = 80}) attributes {gpu.kernel} {
  llvm.return
}

// CHECK: @other(%{{.*}} {llvm.dereferenceable = 80 : i64})
llvm.func @other(%words: !llvm.ptr {llvm.dereferenceable = 80}) {
  llvm.return
}
