// RUN: opsmith-opt %s --split-input-file --verify-diagnostics --opsmith-inline

// expected-error @below {{there is no op 'f', here or among the standard ops}}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] }
// expected-error @below {{'f' has no parameter '%z' that can hold floats}}
opsmith.gradient @g of @f(%z)

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] }
// expected-error @below {{'f' has no result '%x' that can hold floats}}
opsmith.gradient @g of @f -> (%x)

// -----

opsmith.def @f(%x: i32[%n]) -> (%y: f32[%n]) { %y[%i] = f32(%x[%i]) }
// expected-error @below {{cannot differentiate 'f': it has no input tensor that can hold floats}}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: i32[%n]) { %y[%i] = i32(%x[%i]) }
// expected-error @below {{cannot differentiate 'f': it has no result that can hold floats}}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: i32[%n]) { %y[%i] = i32(%x[%i]) }
opsmith.def @f(%x: i32[%n]) -> (%y: f32[%n]) { %y[%i] = f32(%x[%i]) }
// expected-error @below {{no one overload of it has floats in all of those tensors}}
opsmith.gradient @g of @f

// -----

// expected-error @below {{'g' would be needed for its own gradient}}
opsmith.gradient @g of @g

// -----

// expected-error @below {{a written gradient must be in the file of its op, and this has no other op 'matmul'}}
opsmith.def @g(%out_grad: f32[]) -> (%a_grad: f32[]) gradient of @matmul { %a_grad[] = 0 }

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] }
// expected-error @below {{'%z_grad' must be named after a parameter of 'f', as %x_grad is after %x}}
opsmith.def @g(%y_grad: f32[%n]) -> (%z_grad: f32[%n]) gradient of @f { %z_grad[%i] = 0 }

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] }
// expected-error @below {{'%y' must be an input of 'f', of the same kind, or be named after a result}}
opsmith.def @g(%y: f32[%n]) -> (%x_grad: f32[%n]) gradient of @f { %x_grad[%i] = 0 }

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] }
opsmith.def @g(%y_grad: f32[]) -> (%x_grad: f32[]) { %x_grad[] = 0 }
// expected-error @below {{the overloads of 'g' must be the gradient of one op}}
opsmith.def @g(%y_grad: f32[%n]) -> (%x_grad: f32[%n]) gradient of @f { %x_grad[%i] = 0 }

// -----

opsmith.def @f(%x: f32[%n], %w: f32[%n]) -> (%y: f32[%n]) { %y[%i] = %x[%i] + %w[%i] }
opsmith.def @by_x(%y_grad: f32[%n]) -> (%x_grad: f32[%n]) gradient of @f { %x_grad[%i] = %y_grad[%i] }
// expected-error @below {{cannot differentiate 'f': the written gradient of 'f' has no '%w_grad'}}
opsmith.gradient @g of @f

// -----

opsmith.def @f(%x: f64[%n], %k: f64 = 3) -> (%out: f64[%n]) { %out[%i] = %x[%i] * %k }
// expected-error @below {{'%k' must have the default that it has in 'f'}}
opsmith.def @g(%out_grad: f64[%n], %k: f64 = 7) -> (%x_grad: f64[%n]) gradient of @f {
  %x_grad[%i] = %out_grad[%i] * %k
}
