// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a permutation cannot have a default}}
opsmith.def @f(%x: inout f32[*%s], %order: permutation<%x> = 0) {}

// -----

// expected-error @below {{the default does not fit the parameter}}
opsmith.def @f(%x: inout f32[*%s], %k: index<%s> = all) {}

// -----

// expected-error @below {{'%axis' must name the second pack of an input such as T[*%kept, *%reduced]}}
opsmith.def @f(%x: inout f32[*%s], %axis: axes<%s>) {}

// -----

// expected-error @below {{'%y' cannot have '*r' beside another pack unless it has the shape of '%x', whose dimensions '%axis' gathers}}
opsmith.def @f(%x: f32[*%k, *%r], %axis: axes<%r>) -> (%y: f32[*%k, *%r, 2]) {}

// -----

// expected-error @below {{'%order' must name an input that is always one tensor}}
opsmith.def @f(%x: f32[*%s], %order: permutation<%y>) -> (%y: f32[*%s]) {}

// -----

// expected-error @below {{'%axes' must be the only parameter that makes a view of '%x'}}
opsmith.def @f(%x: inout f32[*%s], %order: permutation<%x>, %axes: reversal<%x>) {}

// -----

// expected-error @below {{at most 8 tensors through parameters of type axes, permutation or reversal}}
opsmith.def @f(%x0: inout f32[*%s], %x1: f32[*%s], %x2: f32[*%s], %x3: f32[*%s], %x4: f32[*%s], %x5: f32[*%s], %x6: f32[*%s], %x7: f32[*%s], %x8: f32[*%s],
               %axes: reversal<%x0, %x1, %x2, %x3, %x4, %x5, %x6, %x7, %x8>) {}

// -----

// expected-error @below {{'%axes' can name only later tensors with the shape of '%x'}}
opsmith.def @f(%x: inout f32[*%s], %z: f32[*%t], %axes: reversal<%x, %z>) {}

// -----

// expected-error @below {{'%axes' can name only later tensors with the shape of '%z'}}
opsmith.def @f(%x: inout f32[*%s], %z: f32[*%s], %axes: reversal<%z, %x>) {}

// -----

// expected-error @below {{'%k' must name a pack of an input, as in index<%shape>}}
opsmith.def @f(%x: inout f32[%n], %k: index<%n>) {}

// -----

// expected-error @below {{'%k' has an integer for each dimension, so a signature can use it only in 'let *%pack' and 'require each'}}
opsmith.def @f(%x: inout f32[*%s], %k: index<%s>) require %k > 0, "no" {}

// -----

// expected-error @below {{only the message of a 'require each' can show 'k'}}
opsmith.def @f(%x: inout f32[*%s], %k: index<%s>) require %s > 0, "{k}" {}

// -----

// expected-error @below {{'n + 1' is evaluated for each dimension, so it must mention a pack or an index<%pack>}}
opsmith.def @f(%x: inout f32[%n]) let *%p = %n + 1 {}

// -----

// expected-error @below {{'s + t' is evaluated for each dimension, but '%t' need not have the rank of '%s'}}
opsmith.def @f(%x: inout f32[*%s], %z: f32[*%t]) let *%p = %s + %t {}

// -----

// expected-error @below {{'%z' has a pack that a 'let' defines, so it must be a plain tensor}}
opsmith.def @f(%x: inout f32[*%s], %z: f32[broadcast *%t]) let *%t = %s + 1 {}

// -----

// expected-error @below {{'%t' is defined twice}}
opsmith.def @f(%x: inout f32[*%s]) let *%t = %s + 2 let *%t = %s + 1 {}

// -----

opsmith.def @f(%x: inout f32[*%s], %k: index<%s>) {
  map %x[%p] {
    %twice = eval 2 * %k
    // expected-error @below {{'%k' has an integer for each dimension, so the body can use it only in a load's index into a pack}}
    %v = cast %twice : index to f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s, %n], %k: index<%s>) -> (%y: f32[*%s]) {
  map %y[%p] {
    // expected-error @below {{the body can use it only in a load's index into a pack}}
    %v = load %x[%p, %k] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s], %n: index) -> (%y: f32[*%s, %n]) {
  map %y[%p, %i] {
    // expected-error @below {{or by an expression of sizes and one such axis}}
    %v = load %x[%p + %i] else 0 : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s], %y: inout f32[*%t]) {
  map %y[%p] {
    // expected-error @below {{or over one like it: '%t' need not have the rank of '%s'}}
    %v = load %x[%p] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[*%s], %x: f32[broadcast *%s] or f32) {
  map %y[%p] {
    // expected-error @below {{since it may be a number}}
    %v = load %x[%p + 1] else 0 : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s]) -> (%y: f32[*%s]) {
  scatter add %y from 0 over (%p < %s) {
    %v = load %x[%p] : f32
    // expected-error @below {{only an outermost map can compute an index into a pack}}
    put %v at [%p + 1] else skip : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s, %n]) -> (%y: f32[*%s]) {
  map %y[%p] {
    %sum = reduce add over (%i < %n) : f32 {
      // expected-error @below {{a map that computes an index into a pack cannot also reduce}}
      %v = load %x[%p + 1, %i] else 0 : f32
      yield %v : f32
    }
    yield %sum : f32
  }
}

// -----

opsmith.def @f(%xs: list<%n, f32[*%s]>) -> (%y: f32[%n, *%s]) {
  map %y[%i, %p] {
    // expected-error @below {{cannot use a list, or a tensor under a subscript}}
    %v = load %xs[%i][%p + 1] else 0 : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%ids: i32[*%s], %table: f32[%n]) -> (%y: f32[*%s]) {
  map %y[%p] {
    // expected-error @below {{cannot also load an index}}
    %id = load %ids[%p + 1] else 0 : i32
    %i = cast %id : i32 to index
    %v = load %table[%i] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: f32[*%s, *%t], %axis: axis<%s>) -> (%y: f32[*%s, *%t]) {
  map %y[%p, %q] {
    // expected-error @below {{a map can compute with only one of its axes over packs}}
    %v = load %x[%p + 1, %q + 1] else 0 : f32
    yield %v : f32
  }
}
