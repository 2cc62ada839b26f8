// RUN: opsmith-opt %s --opsmith-lower-accesses --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{cannot lower an access with this step or type}}
  %v = opsmith.read %p[%n : index] {step = 9} -> vector<4xf32>
  return
}
