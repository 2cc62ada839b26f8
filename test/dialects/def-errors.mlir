// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{an op must be named with letters, digits and underscores}}
opsmith.def @"a b"(%x: inout f32[%n]) {}

// -----

// expected-error @below {{the signature does not match the body's arguments}}
"opsmith.def"() <{def_name = "f", names = ["n"], variable_list = [], parameter_list = [], clause_list = []}> ({^bb0:}) : () -> ()

// -----

// expected-error @below {{the op has no result, no inout parameter and no check}}
opsmith.def @f(%x: f32[%n]) {}

// -----

// expected-error @below {{'%0' must be named with letters, digits and underscores}}
opsmith.def @f(%0: inout f32[]) {}

// -----

// expected-error @below {{'%k' is declared twice}}
opsmith.def @f(%x: inout f32[], %k: index, %k: index) {}

// -----

// expected-error @below {{'%k' is declared twice}}
opsmith.def @f(%x: inout f32[%k], %k: index[%a, %b]) {}

// -----

// expected-error @below {{'%out' cannot name a parameter}}
opsmith.def @f(%out: inout f32[]) {}

// -----

// expected-error @below {{'%x' has type 'U', which is neither a dtype nor a type variable}}
opsmith.def @f(%x: inout U[]) {}

// -----

// expected-error @below {{'%k' must list one name for each of its indices}}
opsmith.def @f(%x: inout f32[], %k: index[2]) {}

// -----

// expected-error @below {{'%x' has two packs, so the first needs a parameter of type axis<%a>, or an earlier input}}
opsmith.def @f(%x: inout f32[*%a, *%b]) {}

// -----

// expected-error @below {{'%x' is written, so it cannot broadcast}}
opsmith.def @f(%x: inout f32[broadcast *%a]) {}

// -----

// expected-error @below {{'n > 1' is not an index expression}}
opsmith.def @f(%x: inout f32[%n, %n > 1]) {}

// -----

// expected-error @below {{'n' is not a condition}}
opsmith.def @f(%x: inout f32[%n]) require %n, "m" {}

// -----

// expected-error @below {{'%a' is a tensor or a scalar, and cannot be a size}}
opsmith.def @f(%a: f32, %x: inout f32[%a]) {}

// -----

// expected-error @below {{shows 'm', which is not a size}}
opsmith.def @f(%x: inout f32[%n]) require %n > 0, "{m}" {}

// -----

// expected-error @below {{an op may have at most 4 type variables}}
opsmith.def @f<A: any, B: any, C: any, D: any, E: any>(%x: inout f32[%n]) {}

// -----

// expected-error @below {{type variable 't' must start with a capital letter}}
opsmith.def @f<t: any>(%x: inout t[]) {}

// -----

// expected-error @below {{type variable 'T' is declared twice}}
opsmith.def @f<T: any, T: any>(%x: inout T[]) {}

// -----

// expected-error @below {{type variable 'T' allows no dtype}}
opsmith.def @f<T: []>(%x: inout T[]) {}

// -----

// expected-error @below {{type variable 'T' is not the dtype of any tensor}}
opsmith.def @f<T: any>(%a: T, %x: inout f32[]) {}

// -----

// expected-error @below {{type variable 'S' is the second that no input decides}}
opsmith.def @f<T: any, S: any>() -> (%a: T[], %b: S[]) {}

// -----

// expected-error @below {{type variable 'T' has a default, but an input always decides it}}
opsmith.def @f<T: any = f32>(%x: inout T[]) {}

// -----

// expected-error @below {{type variable 'T' does not allow its default}}
opsmith.def @f<T: float = i32>() -> (%x: T[]) {}

// -----

// expected-error @below {{'%a' cannot be worked out from the op's arguments}}
opsmith.def @f(%x: inout f32[(%a, %b)]) {}

// -----

// expected-error @below {{'%a' is needed before its 'let' can be worked out}}
opsmith.def @f(%x: inout f32[%n]) let %a = %b let %b = %n {}

// -----

// expected-error @below {{'%a' is defined twice}}
opsmith.def @f(%x: inout f32[%n]) let %a = 1 let %a = 2 {}

// -----

// expected-error @below {{'%n' is not a pack of any input}}
opsmith.def @f(%n: index) -> (%x: f32[*%n]) {}

// -----

// expected-error @below {{no statement writes the result '%y'}}
opsmith.def @f() -> (%y: f32[]) {}

// -----

opsmith.def @f() -> (%y: f32[]) {
  map %y[] {
    // expected-error @below {{'%y' has no values yet}}
    %v = load %y[] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%v: f32) -> (%y: f32[]) {
  // expected-error @below {{'%y' has no values yet; give the scatter a 'from'}}
  scatter max %y over () {
    put %v at [] : f32
  }
}

// -----

// expected-error @below {{'U' must be the type variable of an input}}
opsmith.def @f<T: integer, R: integer = wide<U>>(%x: T[]) -> (%y: R[]) {}

// -----

// expected-error @below {{does not allow its default, 'ui64'}}
opsmith.def @f<T: integer, R: [i64] = wide<T>>(%x: T[]) -> (%y: R[]) {}

// -----

// expected-error @below {{'U', after 'exclude', is neither a dtype nor a type variable}}
opsmith.def @f<T: any>(%x: inout T[]) exclude U: float, "no" {}

// -----

// expected-error @below {{no, and the op is refused for its other dtypes too}}
opsmith.def @f<T: float>(%x: inout T[]) exclude T: real, "no" {}
