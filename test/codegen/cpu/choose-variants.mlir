// RUN: opsmith-opt %s --opsmith-choose-variants=cpu=x86-64-v3 | FileCheck %s
// RUN: opsmith-opt %s --opsmith-choose-variants=cpu=x86-64-v3 --opsmith-specialize=cpu=x86-64-v3 \
// RUN:   | FileCheck %s --check-prefix=LANES
// RUN: not opsmith-opt %s --opsmith-choose-variants=cpu=z80 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: unknown CPU 'z80'

// CHECK-LABEL: func @broadcast(
// CHECK:         {variants = [#opsmith.variant<8, 4>, #opsmith.variant<8, 0>]}
// The widest type sets the lanes.
// LANES-LABEL: func @broadcast(
// LANES:         {lanes = 4 : i64}
// LANES-LABEL: func @window(
func.func @broadcast(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 8 likely 1, %from = %n step [%n] bytes 4 likely 1 or 0) {
    %v = read %p[%from : index] -> f32
    %wide = arith.extf %v : f32 to f64
    write %wide to %p[%to] : f64
  }
  return
}

// CHECK-LABEL: func @window(
// CHECK:         variants = [#opsmith.variant<4, 4, 1>, #opsmith.variant<4, 8, 2>, #opsmith.variant<4, 4, 0>, #opsmith.variant<4, 12, 3>, #opsmith.variant<4, 16, 4>]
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
// CHECK:         variants = [#opsmith.variant<4, -4>, #opsmith.variant<4, -8>,
func.func @falling_window(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4 likely 1, %from = %n step [%n] bytes 4 likely ? * -1) {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}

// A scatter has vectors if a row shares its index.
// CHECK-LABEL: func @loaded_index(
// CHECK:         {variants = [#opsmith.variant<2, 0>]}
// That index does not narrow them.
// LANES-LABEL: func @loaded_index(
// LANES:         {lanes = 16 : i64}
func.func @loaded_index(%p: !llvm.ptr, %ids: !llvm.ptr, %n: index, %v: i16) {
  opsmith.nest [%n] (%column = %n step [%n] bytes 2 likely 1, %at = %n step [%n] bytes 8 likely 1) {
    %id = read %ids[%at : index] -> i64
    %row = arith.index_cast %id : i64 to index
    %to = arith.addi %row, %column : index
    write %v to %p[%to] : i16
  }
  return
}

// A read at a loaded index may meet any write, and no row can test that before it runs.
// CHECK-LABEL: func @gathers_its_output(
// CHECK-NOT:     variants
func.func @gathers_its_output(%y: !llvm.ptr, %ids: !llvm.ptr, %n: index) {
  opsmith.nest [ordered %n, %n] (%to = %n step [%n, %n] bytes 4 likely 1) {
    %id = read %ids[%to : index] -> i32
    %from = arith.index_cast %id : i32 to index
    %v = read %y[%from : index] -> f32
    write %v to %y[%to] : f32
  }
  return
}

// An inner nest keeps its axes, so its last one is known not to be ordered.
// CHECK-LABEL: func @parallel_rows(
// CHECK:         variants = [#opsmith.variant<4>]
func.func @parallel_rows(%y: !llvm.ptr, %ids: !llvm.ptr, %n: index) {
  opsmith.nest [%n] () {
    nest [ordered %n, %n] (%to = %n step [%n, %n] bytes 4 likely 1) {
      %id = read %ids[%to : index] -> i32
      %from = arith.index_cast %id : i32 to index
      %v = read %y[%from : index] -> f32
      write %v to %y[%to] : f32
    }
  }
  return
}

// The last vector of a fold repeats some iterations, and would double these elements twice.
// CHECK-LABEL: func @updates_in_a_fold(
// CHECK-NOT:     variants
func.func @updates_in_a_fold(%y: !llvm.ptr, %n: index, %zero: f32) {
  opsmith.nest [%n] (%row = %n step [%n] bytes 4 likely 1, %other = %n step [%n] bytes 4 likely 1) {
    %sum = fold %zero : f32 {
      nest [%n] (%at = %row step [%n] bytes 4 likely 1) {
        %v = read %y[%at : index] -> f32
        %twice = arith.addf %v, %v : f32
        write %twice to %y[%at] : f32
        take %v : f32
      }
    } combine {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      yield %c : f32
    }
  }
  return
}

// CHECK-LABEL: func @reads_back_through_an_alias(
// CHECK-NOT:     variants
func.func @reads_back_through_an_alias(%y: !llvm.ptr, %out: !llvm.ptr, %n: index, %k: i64, %v: f32) {
  %alias = llvm.getelementptr %y[%k] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  opsmith.nest [%n] (%at = %n step [%n] bytes 4 likely 1) {
    write %v to %y[%at] : f32
    %again = read %alias[%at : index] -> f32
    write %again to %out[%at] : f32
  }
  return
}
