// RUN: opsmith-opt %s --split-input-file --verify-diagnostics --opsmith-inline

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{cannot differentiate 'f': it calls a C routine, by 'extern'. Write its gradient as a def with the clause 'gradient of @f'}}
  extern "routine" (in %x, out %y)
}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %v = %x[%i]
    // expected-error @below {{it has a 'while' that computes with the values in question}}
    while %v > 1 { %v = %v / 2 }
    yield %v
  }
}
opsmith.gradient @g of @f

// -----

// A `while` that only counts is not refused.
opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %count = i64(0)
    while f32(%count) < %x[%i] { %count = %count + 1 }
    yield f32(%count) * %x[%i]
  }
}
opsmith.gradient @g of @f

// -----

// expected-error @below {{it writes '%x' in place, as 'inout'}}
opsmith.def @f(%x: inout f32[%n]) { %x[%i] *= 2 }
opsmith.gradient @g of @f

// -----

// expected-error @below {{it reads '%x' through a 'subscript'}}
opsmith.def @f(%x: f32[*%s], %at: subscript<%x>) -> (%y: f32[*%s]) { %y[%i] = %x[%i] }
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %v = load %x[%i] : f32
    %bits = bitcast %v : f32 to i32
    // expected-error @below {{it makes a float from the bits of another, by 'bitcast'}}
    %again = bitcast %bits : i32 to f32
    yield %again : f32
  }
}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%m, *%s]) -> (%y: f32[%m, *%s]) {
  for (%r < %m) {
    %h = f32(0)
    // expected-error @below {{it runs in order over a pack, which cannot be reversed}}
    loop (%i < %s) {
      %h = %h / 2 + %x[%r, %i]
      %y[%r, %i] = %h
    }
  }
}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n], %counts: i64[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %h = %x[%i]
    // expected-error @below {{it needs a value for each step of a range that the sizes do not bound}}
    loop (%t < %counts[%i]) { %h = sin(%h) }
    yield %h
  }
}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n], %ends: i64[%m]) -> (%y: f32[%m]) {
  // expected-error @below {{it needs a value for each step of a range that the sizes do not bound}}
  %y[%i] = prod(%x[0] + f32(%p) for %p < %ends[%i])
}
opsmith.gradient @g of @f

// -----

opsmith.def @h(%x: f32[%n], %w: broadcast f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] + %w[%i] }
opsmith.def @h_grad(%y_grad: f32[%n]) -> (%x_grad: f32[%n], %w_grad: f32[%n]) gradient of @h {
  %x_grad[%i] = %y_grad[%i]
  %w_grad[%i] = %y_grad[%i]
}
opsmith.def @f(%x: f32[%n], %w: f32[1]) -> (%y: f32[%n]) {
  // expected-error @below {{it broadcasts '%w' in a call of an op with a written gradient}}
  call @h(%x, %w) -> (%y)
}
opsmith.gradient @g of @f

// -----

opsmith.def @h(%x: f32[%n], %w: optional f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] + (%w[%i] else 0) }
opsmith.def @h_grad(%y_grad: f32[%n]) -> (%x_grad: f32[%n], %w_grad: f32[%n]) gradient of @h {
  %x_grad[%i] = %y_grad[%i]
  %w_grad[%i] = %y_grad[%i]
}
opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{it leaves out '%w' in a call of an op whose written gradient returns one for it}}
  call @h(%x) -> (%y)
}
opsmith.gradient @g of @f

// -----

opsmith.def @h(%x: f32[%n], %w: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] + %w[%i] }
opsmith.def @h_grad(%y_grad: f32[%n]) -> (%x_grad: f32[%n], %w_grad: f32[%n]) gradient of @h {
  %x_grad[%i] = %y_grad[%i]
  %w_grad[%i] = %y_grad[%i]
}
opsmith.def @update(%y: inout f32[%n], %x: f32[%n]) { call @h(%x, %x) -> (%y) }
opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  %y[%i] = 0
  // expected-error @below {{it calls an op that has an 'inout' parameter and uses a written gradient}}
  call @update(%y, %x) -> ()
}
opsmith.gradient @g of @f

// -----

// expected-error @below {{it computes in the dtype of a result that has no cotangent}}
opsmith.def @f<T: float, U: float = f32>(%x: T[%n]) -> (%y: T[%n], %z: U[%n]) {
  %z[%i] = U(%x[%i])
  %y[%i] = T(%z[%i]) * %x[%i]
}
opsmith.gradient @g of @f -> (%y)

// -----

// expected-error @below {{it reads a list of results whose items differ in shape}}
opsmith.def @f(%xs: list<%n, f32[each %m]>) -> (%ys: list<%n, f32[each %m]>, %zs: list<%n, f32[each %m]>) {
  %ys[%i][%j] = floor(%xs[%i][%j])
  %zs[%i][%j] = %xs[%i][%j] * %ys[%i][%j]
}
opsmith.gradient @g of @f -> (%zs)

// -----

// expected-error @below {{it reads or overwrites a list of results}}
opsmith.def @f(%xs: list<%n, f32[each %m]>) -> (%ys: list<%n, f32[each %m]>, %zs: list<%n, f32[each %m]>) {
  %ys[%i][%j] = sin(%xs[%i][%j])
  %zs[%i][%j] = sin(%ys[%i][%j])
}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%xs: list<%n, f32[each %m]>, %s: f32[]) -> (%ys: list<%n, f32[each %m]>) {
  // expected-error @below {{it uses a list whose items differ in shape other than element by element}}
  %ys[%i][%j] = %s[] * %xs[%i][%j]
}
opsmith.gradient @g of @f

// -----

// Each of the 161 temps needs another for its cotangent.
opsmith.def @one(%x: f32[%n]) -> (%y: f32[%n]) {
  %t[%i < %n] = sin(%x[%i])
  %y[%i] = %t[%i] * %t[%n - 1 - %i]
}
opsmith.def @b(%x: f32[%n]) -> (%y: f32[%n]) {
  %t0 = temp f32[%n]
  %t1 = temp f32[%n]
  call @one(%x) -> (%t0)
  call @one(%t0) -> (%t1)
  call @one(%t1) -> (%y)
}
opsmith.def @c(%x: f32[%n]) -> (%y: f32[%n]) {
  %t0 = temp f32[%n]
  %t1 = temp f32[%n]
  call @b(%x) -> (%t0)
  call @b(%t0) -> (%t1)
  call @b(%t1) -> (%y)
}
opsmith.def @d(%x: f32[%n]) -> (%y: f32[%n]) {
  %t0 = temp f32[%n]
  %t1 = temp f32[%n]
  call @c(%x) -> (%t0)
  call @c(%t0) -> (%t1)
  call @c(%t1) -> (%y)
}
// expected-error @below {{it would need over 255 temps}}
opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  %t0 = temp f32[%n]
  %t1 = temp f32[%n]
  call @d(%x) -> (%t0)
  call @d(%t0) -> (%t1)
  call @d(%t1) -> (%y)
}
opsmith.gradient @g of @f

// -----

// expected-error @below {{it has a pack that a 'let' defines before another, in '%y'}}
opsmith.def @f(%x: f32[*%s], %z: f32[*%t]) -> (%y: f32[*%p, *%t]) let *%p = %s + 2 {
  %y[%i, %j] = %z[%j]
}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n], %w: f32[%n]) -> (%y: f32[%n]) {
  %t[%i < %n, %j < 8] = %w[%i]
  for (%i < %n) {
    %count = i64(0)
    // expected-error @below {{it overwrites an element that it has read in a 'while'}}
    while (%t[%i, %count] else 0) > 1 {
      %t[%i, %count + 1] = (%t[%i, %count] else 0) / 2 else skip
      %count = %count + 1
    }
    %y[%i] = f32(%count) * %x[%i]
  }
}
opsmith.gradient @g of @f(%x)
