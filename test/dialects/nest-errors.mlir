// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{needs a start for each cursor, and a step for each cursor and axis}}
  "opsmith.nest"(%n) <{ordered = array<i1>, cursor_list = [], operandSegmentSizes = array<i32: 1, 0, 0>}> ({^bb0:}) : (index) -> ()
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{needs pointers as the steps of packs}}
  "opsmith.nest"(%p, %n, %n) <{ordered = array<i1: false>, cursor_list = [#opsmith.cursor<width = 0, pace = fixed, step = 0>], operandSegmentSizes = array<i32: 1, 1, 1>}> ({^bb0(%a: index):}) : (!llvm.ptr, index, index) -> ()
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{needs a step for each cursor in each variant}}
  opsmith.nest [%n] () attributes {variants = [#opsmith.variant<1>]} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{can have lanes only if it is innermost, with an axis and no pack}}
  opsmith.nest [pack %p] () attributes {lanes = 4} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{needs one or more parts of one type}}
  %a:2 = opsmith.read %p[%n : index] -> f32, f64
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{has vectors of different lengths}}
  opsmith.write %v to %p[%n] if %m : vector<8xi1> : vector<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{can be nontemporal only if it is dense and has no mask}}
  opsmith.write %v to %p[%n] {nontemporal, step = 2} : vector<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{needs a step for each cursor and axis, and gives 3 for each cursor}}
  %a:3 = opsmith.plan [%n] steps [%n] {widths = array<i64: 4>} : [index] [index] -> [index]
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: vector<4xf32>, %m: vector<8xi1>) {
  // expected-error @below {{needs a plan, and an index argument for each}}
  opsmith.walk %p share %n of %n { ^bb0: }
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{can have variants only if it has an axis, and at least one}}
  opsmith.nest [%n] () attributes {variants = []} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{cannot have both variants and lanes}}
  opsmith.nest [%n] () attributes {lanes = 4, variants = [#opsmith.variant<>]} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{needs a power of two of lanes, up to 128}}
  opsmith.nest [%n] () attributes {lanes = 3} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{can have a longest row only if it has lanes}}
  opsmith.nest [%n] () attributes {longest_row = 16} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{has decisions for both a CPU and a GPU}}
  opsmith.nest [%n] () attributes {lanes = 4, team = 32} {}
  return
}
