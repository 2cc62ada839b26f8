// RUN: opsmith-opt %s --opsmith-verify-stage=stage=schedule --split-input-file --verify-diagnostics

// expected-error @below {{'opsmith.def' is not legal after the stage 'schedule' for a CPU: the stage 'nests' removes it}}
opsmith.def @f(%x: inout f32[%n], %v: f32) {
  map %x[%i] { yield %v : f32 }
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest with a pack is not legal after the stage 'schedule' for a CPU: the stage 'schedule' removes it}}
  opsmith.nest [pack %p] () {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest with variants is not legal after the stage 'schedule' for a CPU: no stage may leave one}}
  opsmith.nest [%n] () attributes {variants = [#opsmith.variant<>]} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest with a longest row is not legal}}
  opsmith.nest [%n] () attributes {lanes = 4, longest_row = 4} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest with a team is not legal}}
  opsmith.nest [%n] () attributes {team = 32} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest with a kernel is not legal}}
  opsmith.nest [%n] () attributes {kernel = #opsmith.kernel<lanes = 1, axes = 1, roles = [], widths = []>} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{a nest to unroll is not legal}}
  opsmith.nest [%n] () attributes {unroll = #opsmith.unroll<lanes = 2>} {}
  return
}

// -----

// expected-error @below {{'gpu.module' is not legal after the stage 'schedule' for a CPU}}
gpu.module @kernels {}
