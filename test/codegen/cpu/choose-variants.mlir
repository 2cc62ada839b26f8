// RUN: opsmith-opt %s --opsmith-choose-variants=cpu=x86-64-v3 | FileCheck %s
// RUN: not opsmith-opt %s --opsmith-choose-variants=cpu=z80 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: unknown CPU 'z80'

// The widest type sets the lanes.
// CHECK-LABEL: func @broadcast(
// CHECK:         {lanes = 4 : i64, variants = [array<i64: 8, 4>, array<i64: 8, 0>]}
func.func @broadcast(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 8 likely 1, %from = %n step [%n] bytes 4 likely 1 or 0) {
    %v = read %p[%from : index] -> f32
    %wide = arith.extf %v : f32 to f64
    write %wide to %p[%to] : f64
  }
  return
}

// CHECK-LABEL: func @window(
// CHECK:         variants = [array<i64: 4, 4, 1>, array<i64: 4, 8, 2>, array<i64: 4, 4, 0>, array<i64: 4, 12, 3>, array<i64: 4, 16, 4>]
func.func @window(%p: !llvm.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  opsmith.nest [%n, %n] (%to = %n step [%n, %n] bytes 4 likely 1,
      %from = %n step [%n, %n] bytes 4 likely ?, %at = %n step [%c0, %n] likely ?) {
    %inside = within %at, %c0 to %n
    %v = read %p[%from : index] if %inside : i1 -> f32
    write %v to %p[%to] : f32
  }
  return
}

// All lanes would write one element.
// CHECK-LABEL: func @collides(
// CHECK-NOT:     variants
func.func @collides(%p: !llvm.ptr, %n: index) {
  opsmith.nest [ordered %n] (%from = %n step [%n] bytes 4 likely 1) {
    %v = read %p[%from : index] -> f32
    write %v to %p[%n] : f32
  }
  return
}

// CHECK-LABEL: func @falling_window(
// CHECK:         variants = [array<i64: 4, -4>, array<i64: 4, -8>,
func.func @falling_window(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4 likely 1, %from = %n step [%n] bytes 4 likely ? * -1) {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}

// A scatter has vectors if a row shares its index. That index does not narrow them.
// CHECK-LABEL: func @loaded_index(
// CHECK:         {lanes = 16 : i64, variants = [array<i64: 2, 0>]}
func.func @loaded_index(%p: !llvm.ptr, %ids: !llvm.ptr, %n: index, %v: i16) {
  opsmith.nest [%n] (%column = %n step [%n] bytes 2 likely 1, %at = %n step [%n] bytes 8 likely 1) {
    %id = read %ids[%at : index] -> i64
    %row = arith.index_cast %id : i64 to index
    %to = arith.addi %row, %column : index
    write %v to %p[%to] : i16
  }
  return
}
