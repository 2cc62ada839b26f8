// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

opsmith.def @f(%x: f32[%n]) -> (%out: f32[%n]) {
  map %out[%i] {
    // expected-error @+1 {{a 'print' must be in the body of an op, of a 'for' or of a loop}}
    print(%i)
    yield %x[%i]
  }
}

// -----

opsmith.def @f(%x: f32[%n]) {
  // expected-error @+1 {{texts and values in parentheses}}
  print %n
}

// -----

opsmith.def @f(%x: f32[%n]) {
  // expected-error @+1 {{needs subscripts}}
  print(%x)
}

// -----

opsmith.def @f(%x: f32[%n]) {
  for (%i < %n) {
    %v = load %x[%i] : f32
    // expected-error @+1 {{the text has 2 place(s) for 1 value(s)}}
    print "{} {}" values(%v : f32)
  }
}

// -----

opsmith.def @f(%x: f32[%n]) {
  for (%i < %n) {
    // expected-error @+1 {{write '{}' for a value}}
    print "{i}" values()
  }
}
