// RUN: opsmith-opt %s --opsmith-specialize --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %n: index) {
  // expected-error @below {{only a nest with an axis and no pack can be specialized}}
  opsmith.nest [pack %p] () attributes {variants = []} {}
  return
}
