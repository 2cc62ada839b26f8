// RUN: opsmith-opt %s --opsmith-inline --split-input-file --verify-diagnostics

opsmith.def @f(%x: f32[*%b, %n]) -> (%y: f32[*%b]) {
  // expected-error @below {{'%axis' needs a constant axis that is in range, counted from an end with no pack in between}}
  call @sum(%x, [1]) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n]) -> (%y: f32[%n, %m]) {
  // expected-error @below {{'%order' must list all 2 dimension(s)}}
  call @permute(%x, [1]) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'%shifts' is index<shape>, which only a host can pass}}
  call @roll(%x, 1) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n + 2]) {
  // expected-error @below {{it has a clause for each dimension of a pack}}
  call @pad(%x, 1, 1) -> (%y)
}

// -----

opsmith.def @next(%x: f32[*%s]) -> (%y: f32[*%s]) {
  map %y[%p] {
    %v = load %x[%p + 1] else 0 : f32
    yield %v : f32
  }
}

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'%x' has a pack at a computed index}}
  call @next(%x) -> (%y)
}

// -----

opsmith.def @routine(%x: f32[%m, %n], %order: permutation<%x>) -> (%y: f32[]) {
  extern "routine" (in %x, out %y) from "libroutine.so"
}

opsmith.def @f(%x: f32[%m, %n]) -> (%y: f32[]) {
  // expected-error @below {{'%order' cannot reorder a tensor for an 'extern'}}
  call @routine(%x, [1, 0]) -> (%y)
}
