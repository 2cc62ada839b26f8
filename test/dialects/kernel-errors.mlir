// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr) {
  // expected-error @below {{a kernel has 1, 2, 4, 8 or 16 lanes, 1 to 8 axes, and a role for each width}}
  opsmith.launch "f" %p, %p bases [] <lanes = 3, axes = 1, roles = [], widths = []>
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @below {{needs a role in its kernel for each cursor}}
  opsmith.launch "f" %p, %p bases [%p] <lanes = 1, axes = 1, roles = [], widths = []>
  return
}

// -----

func.func @f() {
  // expected-error @below {{must be directly in a gpu.func, with indices as its cursors}}
  opsmith.grid <lanes = 1, axes = 1, roles = [0], widths = [0]> { ^bb0(%i: index): }
  return
}
