// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected 'of', as in opsmith.gradient @f_grad of @f}}
opsmith.gradient @g for @f

// -----

// expected-error @below {{name at least one tensor, or leave the list out for all}}
opsmith.gradient @g of @f()

// -----

// expected-error @below {{name at least one tensor, or leave the list out for all}}
opsmith.gradient @g of @f -> ()

// -----

// expected-error @below {{an op is the gradient of one op}}
opsmith.def @g(%x: inout f32[]) gradient of @f gradient of @h {}

// -----

// expected-error @below {{expected 'of'}}
opsmith.def @g(%x: inout f32[]) gradient @f {}

// -----

// Iterations may share a tensor only if they do nothing but add to it.
opsmith.def @f(%x: f32[%m, %n]) -> (%y: f32[%n]) {
  for (%i < %m) {
    // expected-error @below {{several iterations of the 'for' could write one element of '%y'}}
    %y[%j] *= %x[%i, %j] for %j < %n
  }
}

// -----

opsmith.def @f(%x: inout f32[%m, %n]) -> (%y: f32[%n]) {
  for (%i < %m) {
    // expected-error @below {{several iterations of the 'for' could write one element of '%y'}}
    %y[%j] += %x[%i, %j] for %j < %n
    %x[%i, %j] = %y[%j]
  }
}

// -----

opsmith.def @f(%x: f32[%m, %n]) -> (%y: f32[%n]) {
  for (%i < %m) {
    // expected-error @below {{several iterations of the 'for' could write one element of '%y'}}
    scatter add %y from 0 over (%j < %n) {
      put %x[%i, %j] at [%j]
    }
  }
}
