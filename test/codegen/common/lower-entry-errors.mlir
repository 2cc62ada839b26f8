// RUN: opsmith-opt %s --opsmith-lower-entry --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{must be in a function of a frame, and a refusal directly so}}
  opsmith.prepare
  return
}

// -----

func.func @f(%p: !llvm.ptr) -> i32 {
  %ok = arith.constant 0 : i32
  // expected-error @below {{should have been lowered by an earlier pass}}
  opsmith.nest [] () {}
  return %ok : i32
}
