// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'reduce' must be inside a statement}}
  %s = reduce add over (%i < %n) : f32 { %v = load %x[%i] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{expected a combiner: add, mul, min or max; or 'from'}}
  map %y[%j] { %s = reduce sum over (%i < %n) : f32 { %v = load %x[%i] : f32 yield %v : f32 } yield %s : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{cannot combine with 'set'}}
  map %y[%j] { %s = reduce set over (%i < %n) : f32 { %v = load %x[%i] : f32 yield %v : f32 } yield %s : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{has 1 value(s), and needs a combiner for each}}
  map %y[%j] { %s = reduce add, add over (%i < %n) : f32 { %v = load %x[%i] : f32 yield %v : f32 } yield %s : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{a reduction needs a range}}
  map %y[%j] { %s = reduce add over () : f32 { %v = constant 1 : f32 yield %v : f32 } yield %s : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{the reduction needs values of f64}}
  map %y[%j] { %s = reduce add over (%i < %n) : f64 { %v = load %x[%i] : f32 yield %v : f32 } %t = cast %s : f64 to f32 yield %t : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'combine' takes two sets of 1 value(s)}}
  map %y[%j] { %s = reduce from 0 over (%i < %n) : f32 { %v = load %x[%i] : f32 yield %v : f32 } combine (%a, %b), (%c) { yield %a : f32 } yield %s : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'combine' may only compute with its own values}}
  map %y[%j] { %w = load %x[%j] : f32 %s = reduce from 0 over (%i < %n) : f32 { %v = load %x[%i] : f32 yield %v : f32 } combine (%a), (%b) { yield %w : f32 } yield %s : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{this index comes from a reduction}}
  map %y[%j] { %s = reduce add over (%i < %n) : i64 { %c = constant 1 : i64 yield %c : i64 } %p = cast %s : i64 to index %v = load %x[%p] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'%o' may be left out, so a load from it needs an 'else'}}
  map %y[%j] { %v = load %o[%j] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{a temp must be in the body of an op, of a 'for' or of a loop}}
  map %y[%j] { %t = temp f32[%n] %v = load %x[%j] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'at' belongs in the subscripts of a map}}
  map %y[%j] { %v = load %x[at %j] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{'%t' has no values yet}}
  %t = temp f32[%n] map %y[%i] { %v = load %t[%i] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n], %o: optional f32[%n]) -> (%y: f32[%n]) {
  // expected-error @below {{a temp's dimension is an index expression, a product, or a pack}}
  %t = temp f32[*%n]
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n, %n]) {
  // expected-error @below {{'at' takes an axis of a 'for' or a loop}}
  map %y[at %n, %i] { %v = load %x[%i] : f32 yield %v : f32 }
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n, %n]) {
  // expected-error @below {{several iterations of the 'for' could write one element of '%y'}}
  for (%r < %n) { map %y[%j, %i] { %v = load %x[%i] : f32 yield %v : f32 } }
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n, %n]) {
  // expected-error @below {{may use only its own elements}}
  for (%r < %n) { map %y[at %r, %i] { %v = load %x[%i] : f32 yield %v : f32 } %w = load %y[0, %r] : f32 }
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n, %n]) {
  // expected-error @below {{the statement writes nothing that outlives it}}
  for (%r < %n) { %c = constant 1 : f32 }
}

// -----

// expected-error @below {{only an input tensor without a pack can be 'optional'}}
opsmith.def @f(%x: optional f32[*%s]) -> (%y: f32[]) {}

// -----

// expected-error @below {{'%n' cannot be worked out}}
opsmith.def @f(%x: broadcast f32[%n]) -> (%y: f32[%n]) {}

// -----

// expected-error @below {{another input must decide its dtype}}
opsmith.def @f<T: any>(%x: optional T[]) -> (%y: T[]) {}
