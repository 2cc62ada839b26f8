// RUN: opsmith-opt %s --opsmith-specialize --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest with a pack cannot be specialized; run opsmith-order-axes first}}
  opsmith.nest [pack %p] () attributes {variants = [#opsmith.variant<>]} {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a nest around others cannot be specialized; run opsmith-vectorize-outer-loops first}}
  opsmith.nest [%n] () attributes {variants = [#opsmith.variant<>]} { nest [%n] () {} }
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{an ordered row cannot have a variant in which an iteration may touch what another writes}}
  opsmith.nest [ordered %n] (%to = %n step [%n] bytes 4) attributes {variants = [#opsmith.variant<4>]} {
    %from = arith.muli %to, %to : index
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}
