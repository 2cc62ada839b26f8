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

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{can be unrolled only if it has one axis, neither a pack nor ordered}}
  opsmith.nest [ordered %n] () attributes {unroll = #opsmith.unroll<lanes = 2>} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a thread unrolls 1, 2, 4, 8 or 16 lanes}}
  opsmith.nest [%n] () attributes {unroll = #opsmith.unroll<lanes = 3>} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a team is a power of two of a block's threads}}
  opsmith.nest [%n] () attributes {team = 48} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{can have a team or a kernel only if it is outermost and not ordered}}
  opsmith.nest [ordered %n] () attributes {team = 32} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{cannot have both a team and a kernel}}
  opsmith.nest [%n] () attributes {team = 32, kernel = #opsmith.kernel<lanes = 1, axes = 1, roles = [], widths = []>} {}
  return
}
