// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected '==' to compare}}
opsmith.def @f(%x: inout f32[%n]) require %n = 1, "m" {}

// -----

// expected-error @below {{expected an index expression}}
opsmith.def @f(%x: inout f32[n]) {}

// -----

// expected-error @below {{the number does not fit in an index}}
opsmith.def @f(%x: inout f32[9223372036854775808]) {}

// -----

// expected-error @below {{'min' cannot take 1 operand(s)}}
opsmith.def @f(%x: inout f32[min(%n)]) {}

// -----

// expected-error @below {{the operands of 'and' must be conditions}}
opsmith.def @f(%x: inout f32[%n]) require %n and %n, "m" {}

// -----

// expected-error @below {{the operands of 'lt' must be index expressions}}
opsmith.def @f(%x: inout f32[%n]) require 0 < (%n < 3), "m" {}

// -----

// expected-error @below {{the integer does not fit in 64 bits}}
opsmith.def @f(%a: f32 = 18446744073709551616) {}

// -----

// expected-error @below {{expected a number}}
opsmith.def @f(%a: f32 = one) {}

// -----

// expected-error @below {{expected a dtype or a type variable}}
opsmith.def @f(%a: 3) {}

// -----

// expected-error @below {{'i7' is not a dtype}}
opsmith.def @f<T: [i7]>() {}

// -----

// expected-error @below {{expected a list of dtypes, or one of any, number}}
opsmith.def @f<T: floats>() {}

// -----

// expected-error @below {{a result must be a tensor}}
opsmith.def @f() -> (%y: f32) {}

// -----

// expected-error @below {{an inout parameter must be a tensor}}
opsmith.def @f(%y: inout index) {}

// -----

// expected-error @below {{a tensor cannot have a default}}
opsmith.def @f(%x: f32[] = 1) {}

// -----

// expected-error @below {{the default does not fit the parameter}}
opsmith.def @f(%k: index[%a, %b] = [1, 2, 3]) {}

// -----

opsmith.def @f(%x: inout f32[%n]) {
  // expected-error @below {{expected a combiner: set, add, mul, min or max}}
  scatter %x over (%i < %n) {}
}

// -----

// expected-error @below {{there is no operand -1}}
"builtin.module"() ({^bb0:}) {test.e = #opsmith.expr<operand -1>} : () -> ()

// -----

// expected-error @below {{a pack must be a name}}
"builtin.module"() ({^bb0:}) {test.e = #opsmith.expr<pack 0 of [<constant 1>]>} : () -> ()

// -----

// expected-error @below {{dimensions must be expressions}}
module attributes {test.p = #opsmith.parameter<name = "x", kind = input, argument = 0, elementType = f32, dimList = [1]>} {}

// -----

// expected-error @below {{in a source, u8 is written ui8}}
opsmith.def @f(%x: inout u8[]) {}
