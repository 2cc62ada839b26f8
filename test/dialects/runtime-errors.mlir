// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// One function from each of the runtime's lists, and one that takes a function.
func.func @valid(%p: !llvm.ptr, %n: index, %statement: (!llvm.ptr) -> i32) {
  %0 = opsmith.runtime "gcd"(%n, %n) : (index, index) -> index
  opsmith.runtime "divisor"(%p, %n) : (!llvm.ptr, index) -> ()
  %1 = opsmith.runtime "run_routine"(%p, %p) {fallible} : (!llvm.ptr, !llvm.ptr) -> i32
  %2 = opsmith.runtime "runs"(%p, %statement, %n, %n) : (!llvm.ptr, (!llvm.ptr) -> i32, index, index) -> i32
  return
}

// -----

func.func @unknown() {
  // expected-error @below {{calls 'lcm', which the runtime does not offer to generated code}}
  opsmith.runtime "lcm"() : () -> ()
  return
}

// -----

func.func @variadic() {
  // expected-error @below {{calls 'kmpc_fork_call', which the runtime does not offer}}
  opsmith.runtime "kmpc_fork_call"() : () -> ()
  return
}

// -----

func.func @count(%n: index) {
  // expected-error @below {{passes 1 argument(s) to 'gcd', which takes 2}}
  %0 = opsmith.runtime "gcd"(%n) : (index) -> index
  return
}

// -----

func.func @argument(%n: index, %narrow: i32) {
  // expected-error @below {{passes 'i32' as argument 1 of 'gcd', which takes 'index'}}
  %0 = opsmith.runtime "gcd"(%n, %narrow) : (index, i32) -> index
  return
}

// -----

func.func @callback(%p: !llvm.ptr, %n: index, %statement: (!llvm.ptr) -> ()) {
  // expected-error @below {{passes '(!llvm.ptr) -> ()' as argument 1 of 'runs', which takes '(!llvm.ptr) -> i32'}}
  %0 = opsmith.runtime "runs"(%p, %statement, %n, %n) : (!llvm.ptr, (!llvm.ptr) -> (), index, index) -> i32
  return
}

// -----

func.func @result(%n: index) {
  // expected-error @below {{has the wrong result for 'gcd', whose type is '(index, index) -> index'}}
  %0 = opsmith.runtime "gcd"(%n, %n) : (index, index) -> i32
  return
}

// -----

func.func @dropped_status(%p: !llvm.ptr) {
  // expected-error @below {{has the wrong result for 'await_flag', whose type is '(!llvm.ptr) -> i32'}}
  opsmith.runtime "await_flag"(%p) : (!llvm.ptr) -> ()
  return
}

// -----

func.func @fallible(%n: index) {
  // expected-error @below {{must return an i32 to be fallible}}
  %0 = opsmith.runtime "gcd"(%n, %n) {fallible} : (index, index) -> index
  return
}
