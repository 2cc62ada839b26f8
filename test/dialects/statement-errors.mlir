// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{'%x' is an input; declare it 'inout' to write it}}
  map %x[%i] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{'%y' is f32[n] and takes 1 subscript(s), got 2}}
  map %y[%i, %j] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{dimension 'n' of '%y' does not have 2 factors}}
  map %y[(%i, %j)] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{a subscript must be an index expression, without '*'}}
  map %y[*%i] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{the subscripts of '%y' must name each axis of the map once}}
  map %y[%i + 1] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{'%y' is listed twice}}
  map %y[%i], %y[%i] { yield %v : f32 }
}

// -----

opsmith.def @f(%a: inout f32[%n], %b: inout f32[%m], %v: f32) {
  // expected-error @below {{one axis runs over both 'n' and 'm'}}
  map %a[%i], %b[%i] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{the body must end in 'yield'}}
  map %y[%i] { put %v at [] : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{the body must end in 'put'}}
  scatter add %y over () { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{a statement must be in the body of an op, of a 'for' or of a loop}}
    map %y[%j] { yield %v : f32 }
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{the map has 1 output(s), but 2 value(s) are yielded}}
    yield %v, %v : f32, f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'%x' holds f32, not f64; convert with 'cast'}}
    %e = load %x[%i] : f64
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{expected a range}}
  scatter add %y over (%i < (%n, %n)) { put %v at [%i] : f32 }
}

// -----

opsmith.def @f(%y: inout complex<f32>[], %v: complex<f32>) {
  // expected-error @below {{'scatter' is not defined for complex64}}
  scatter max %y over () { put %v at [] : complex<f32> }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{an index must be a size, an axis, or an earlier 'eval' or 'cast'}}
    %a = eval %a + 1
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'eval' takes an index expression; use 'test' for a condition}}
    %a = eval %i < 1
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'test' takes a condition}}
    %a = test %i
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s], %z: f32[%n], %v: f32) -> (%y: f32[*%s]) {
  map %y[%i] {
    // expected-error @below {{the pack '*s' of '%x' must be indexed by an axis that runs over it}}
    %e = load %x[0] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s], %z: f32[%n], %v: f32) -> (%y: f32[*%s]) {
  map %y[%i] {
    // expected-error @below {{an axis over a pack can only index that pack}}
    %e = load %z[%i] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s], %z: f32[%n], %v: f32) -> (%y: f32[*%s]) {
  map %y[%i] {
    // expected-error @below {{an axis over a pack can only index that pack}}
    %e = test %i < 1
    yield %v : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  map %y[%i] {
    // expected-error @below {{'%y' is being written, so an iteration of the 'map' may use only its own elements}}
    %e = load %y[%i - 1] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  scatter add %y over (%i < %n) {
    // expected-error @below {{'%y' is being written}}
    %e = load %y[%i] : f32
    put %e at [%i] : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    %a = eval min(%i, %i, %i, %i, %i, %i)
    %b = eval min(%a, %a, %a, %a, %a, %a)
    %c = eval min(%b, %b, %b, %b, %b, %b)
    // expected-error @below {{the expression is too long, once each 'eval' is written out}}
    %d = eval min(%c, %c, %c, %c, %c, %c)
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{'neg' must be inside a statement}}
  %e = neg %v : f32
  map %y[%i] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'index' is neither a dtype nor a type variable of this op; compute indices with 'eval'}}
    %e = add %i, %i : index
    yield %v : f32
  }
}

// -----

opsmith.def @f<T: real>(%y: inout T[%n], %v: T) {
  map %y[%i] {
    // expected-error @below {{'div' is not defined for int8, which 'T' may be}}
    %e = div %v, %v : T
    yield %e : T
  }
}

// -----

opsmith.def @f<T: any>(%y: inout T[%n], %v: T) {
  map %y[%i] {
    // expected-error @below {{'compare' is not defined for complex64, which 'T' may be}}
    %e = compare lt %v, %v : T
    yield %v : T
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  %t = builtin.unrealized_conversion_cast to !opsmith.tensor
  // expected-error @below {{expected a tensor parameter of the enclosing op}}
  map %t[%i] { yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  // expected-error @below {{expected a list of subscripts for each output}}
  "opsmith.map"(%y) <{subscripts = [], operandSegmentSizes = array<i32: 1, 0>}> ({ opsmith.yield %v : f32 }) : (!opsmith.tensor) -> ()
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{there is no operand 0}}
    %a = "opsmith.eval"() <{expr = #opsmith.expr<operand 0>}> : () -> index
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[%n], %v: f32) -> (%y: f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'else' must be one number, or one value of the element's type}}
    %e = "opsmith.load"(%x, %i) <{subscripts = [], operandSegmentSizes = array<i32: 1, 0, 1, 0>}> : (!opsmith.tensor, index) -> f32
    yield %v : f32
  }
}
