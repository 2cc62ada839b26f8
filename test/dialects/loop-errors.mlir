// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @below {{must be in a def}}
  opsmith.loop parallel(%i < %n) {}
  return
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{each over a range of indices or over a whole pack}}
  loop parallel(%i < *%n) {}
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  // expected-error @below {{must start from, and yield, a value of each result's dtype}}
  %r = loop sequential(%i < %n) from (%own = %v) : f32 {}
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  // expected-error @below {{it needs 'reduce' axes alone, and a combiner}}
  %r = loop reduce(%i < %n) from (%v) : f32 { yield %v : f32 }
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  // expected-error @below {{can carry values only along 'sequential' axes}}
  %r = loop parallel(%i < %n) from (%own = %v) : f32 { yield %own : f32 }
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{can have tasks only if it has no results, its parallel axes come first, and it is in no other loop}}
  loop sequential(%i < %n) parallel(%j < %n) cost 100 {}
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  // expected-error @below {{needs an axis, two factors, and a number as its sum}}
  %r = contract (%i < %n) : f32 { yield %v : f32 }
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{needs a tensor parameter of the def, and its dtype}}
  %out = view %y : <f64>
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{must be tabled if it is a list, and else only under a subscript}}
  %out = view %y {tabled} : <f32>
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{needs a dtype, and a size, a product or a pack as each dimension}}
  %t = scratch "t" [%n] : <index>
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{needs an index as its offset, and an area below 64}}
  %t = scratch "t" [%n] at 0 {area = 64} : <f32>
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  %out = view %y : <f32>
  // expected-error @below {{needs a subscript for each dimension of the view}}
  %v = get %out[0, 0] : f32
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{gives an index for an index expression, and an i1 for a condition}}
  %v = expr %n + 1 : i1
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{needs a pack of the def}}
  %rows = longest %n
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{needs pairs of parameter numbers in 'in_place'}}
  prepare {in_place = array<i8: 0>}
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  // expected-error @below {{needs two index arguments}}
  runs 1 { ^bb0(%first: index): }
}
