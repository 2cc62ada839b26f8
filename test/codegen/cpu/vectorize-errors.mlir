// RUN: opsmith-opt %s --opsmith-vectorize --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{lanes must be a power of two, up to 128}}
  opsmith.nest [%n] () attributes {lanes = 3} {}
  return
}

// -----

func.func @f(%p: !llvm.ptr, %n: index, %v: f32) {
  // expected-error @below {{a nest with lanes may hold only arithmetic, reads, and writes that advance by a small constant}}
  opsmith.nest [%n] (%at = %n step [%n]) attributes {lanes = 4} { write %v to %p[%at] : f32 }
  return
}
