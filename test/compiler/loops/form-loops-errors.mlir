// RUN: opsmith-opt %s --opsmith-form-loops --split-input-file --verify-diagnostics

// expected-error @below {{run opsmith-instantiate first}}
opsmith.def @f<T: any>(%x: inout T[]) {}

// -----

// expected-error @below {{run opsmith-check-accesses first}}
opsmith.def @f(%y: inout f32[], %v: f32) {
  map %y[] { yield %v : f32 }
}
