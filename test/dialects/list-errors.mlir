// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{has more than two packs}}
opsmith.def @f(%x: inout f32[*%a, *%b, *%c]) {}

// -----

// expected-error @below {{neither can be 'broadcast' or 'each'}}
opsmith.def @f(%x: f32[*%a, broadcast *%b], %y: inout f32[%n]) {}

// -----

// expected-error @below {{'%k' must be the only axis of a pack}}
opsmith.def @f(%x: inout f32[*%a], %k: axis<%a>) {}

// -----

// expected-error @below {{the default does not fit the parameter}}
opsmith.def @f(%x: inout f32[*%a, *%b], %k: axis<%a> = 0.5) {}

// -----

// expected-error @below {{a list holds tensors or sizes}}
opsmith.def @f(%xs: list<%n, f32>, %y: inout f32[%n]) {}

// -----

// expected-error @below {{a list or a subscript cannot have a default}}
opsmith.def @f(%xs: list<%n, f32[]> = 0, %y: inout f32[%n]) {}

// -----

// expected-error @below {{is a list, so it cannot broadcast}}
opsmith.def @f(%xs: list<%n, f32[broadcast *%s]>, %y: inout f32[%n]) {}

// -----

// expected-error @below {{needs a plain size as its length}}
opsmith.def @f(%xs: list<%s, f32[*%s]>, %y: inout f32[%n]) {}

// -----

// expected-error @below {{'each' marks a whole dimension of a list's items}}
opsmith.def @f(%x: inout f32[each %m]) {}

// -----

// expected-error @below {{'each' takes the name of a size or of a pack}}
opsmith.def @f(%xs: list<%n, f32[each 3]>, %y: inout f32[%n]) {}

// -----

// expected-error @below {{has more than one 'each'}}
opsmith.def @f(%xs: list<%n, f32[each %a, each %b]>, %y: inout f32[%n]) {}

// -----

// expected-error @below {{'%n' has no sum}}
opsmith.def @f(%x: f32[%n], %y: inout f32[sum(%n)]) {}

// -----

// expected-error @below {{'%m' differs among a list's items}}
opsmith.def @f(%xs: list<%n, f32[each %m]>, %y: inout f32[%m]) {}

// -----

// expected-error @below {{must be the first list that has its 'each' size}}
opsmith.def @f(%xs: list<%n, f32[each %m]>, %sizes: list<%n, each %m>, %y: inout f32[%n]) {}

// -----

// expected-error @below {{must take 'm' from an input list of its own length}}
opsmith.def @f(%xs: list<%n, f32[each %m]>, %ys: inout list<%k, f32[each %m]>) {}

// -----

// expected-error @below {{must subscript an input that is just a pack}}
opsmith.def @f(%y: inout f32[%n], %i: subscript<%y>) {}

// -----

// expected-error @below {{is the second subscript}}
opsmith.def @f(%x: inout f32[*%s], %i: subscript<%x>, %j: subscript<%x>) {}

// -----

// expected-error @below {{only an input tensor can be passed as a number}}
opsmith.def @f(%x: inout f32[*%s] or f32) {}

// -----

// expected-error @below {{must be just a pack that broadcasts}}
opsmith.def @f(%x: f32[%n] or f32, %y: inout f32[%n]) {}

// -----

// expected-error @below {{needs a dtype after 'or'}}
opsmith.def @f<T: any>(%x: T[broadcast *%s] or T, %y: inout f32[%n]) {}

// -----

opsmith.def @f(%xs: list<%n, f32[each %m]>, %y: inout f32[%n]) {
  map %y[%i] {
    // expected-error @below {{a list takes one index}}
    %v = load %xs[%i, %i][0] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%xs: list<%n, f32[each %m]>, %y: inout f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'%xs' is a list, and takes an item first}}
    %v = load %xs[%i, 0] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'%y' is not a list}}
    %v = load %y[%i][] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%xs: list<%n, f32[each %m]>, %y: inout f32[%n]) {
  map %y[%i] {
    // expected-error @below {{must be indexed by an axis that runs over them}}
    %v = load %xs[0][0] : f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%xs: list<%n, f32[each %m]>, %y: inout f32[%n]) {
  scatter add %y over (%i < %n) {
    // expected-error @below {{only a map can run over the items}}
    %v = load %xs[%i][0] : f32
    put %v at [%i] : f32
  }
}

// -----

opsmith.def @f(%xs: list<%n, f32[each %m]>, %y: inout f32[%n]) {
  map %y[%i] {
    // expected-error @below {{'%m' has a value only in a map over the items}}
    %v = cast %m : index to f32
    yield %v : f32
  }
}

// -----

opsmith.def @f(%x: inout f32[*%s], %k: subscript<%x>, %v: f32) {
  scatter add %x over (%p < %s) {
    // expected-error @below {{is written through a subscript}}
    put %v at [%p] : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  map %y[%i] {
    // expected-error @below {{'cast' to index is not defined for float32}}
    %k = cast %v : f32 to index
    yield %v : f32
  }
}

// -----

opsmith.def @f(%y: inout i32[%n], %x: i32[%m]) {
  map %y[%i] {
    %old = load %y[%i] : i32
    %k = cast %old : i32 to index
    // expected-error @below {{loaded from a tensor that the op writes}}
    %v = load %x[%k] : i32
    yield %v : i32
  }
}

// -----

opsmith.def @f(%x: inout i64[%n]) {
  map %x[%i] {
    %v = load %x[%i] : i64
    %k = cast %v : i64 to index
    %q = eval 9 floordiv %k
    // expected-error @below {{is loaded from a tensor that the op writes, so it cannot be checked}}
    %y = cast %q : index to i64
    yield %y : i64
  }
}
