// RUN: opsmith-opt %s --opsmith-form-nests --split-input-file --verify-diagnostics

opsmith.def @f(%y: inout f32[], %v: f32) {
  // expected-error @below {{run opsmith-form-loops first}}
  map %y[] { yield %v : f32 }
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  %out = view %y : <f32>
  // expected-error @below {{run opsmith-place-scratch first}}
  %t = scratch "t" [%n] : <f32>
}

// -----

opsmith.def @f(%y: inout f32[%n]) {
  %out = view %y : <f32>
  loop parallel(%i < %n) {
    // expected-error @below {{the size of a scratch may vary only from one task to the next}}
    %t = scratch "t" [%i] at 0 : <f32>
  }
}

// -----

opsmith.def @f(%y: inout f32[%n], %v: f32) {
  %out = view %y : <f32>
  loop sequential(%i < %n) {
    // expected-error @below {{run opsmith-slice-scatters or opsmith-solve-scatters first}}
    update add %out[%i], %v from 0 : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[], %v: f32) {
  %out = view %y : <f32>
  // expected-error @below {{an access must be in a loop}}
  set %out[], %v : f32
}

// -----

opsmith.def @f(%y: inout f32[*%all], %v: f32) {
  %out = view %y : <f32>
  loop parallel(%i < %all) {
    // expected-error @below {{a position in a pack must be an axis over that pack}}
    set %out[%i], %v : f32
  }
}

// -----

opsmith.def @f(%y: inout f32[], %c: i1) {
  %out = view %y : <f32>
  loop {
    // expected-error @below {{only loops can have regions inside a loop; use a mask}}
    scf.if %c {}
  }
}
