// RUN: opsmith-opt %s --opsmith-vectorize --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  %c4 = arith.constant 4 : index
  // expected-error @below {{an ordered row cannot have lanes if an iteration may touch what another writes}}
  opsmith.nest [ordered %n] (%to = %c4 step [%c4], %from = %n step [%c4]) attributes {lanes = 4} {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: f32) {
  // expected-error @below {{a nest with lanes may hold only arithmetic, reads, and writes that advance by a small constant}}
  opsmith.nest [%n] (%at = %n step [%n]) attributes {lanes = 4} { write %v to %p[%at] : f32 }
  return
}
