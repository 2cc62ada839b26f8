// RUN: opsmith-opt %s --opsmith-gpu-block-sums --canonicalize | FileCheck %s --implicit-check-not=buffer

// CHECK-LABEL: func @square(
// CHECK:         scf.for
// CHECK:           arith.minsi %{{.*}}, %c16
// CHECK:           scf.for
// CHECK:             arith.minsi %{{.*}}, %c16
// CHECK:             %[[BLOCK:.*]] = opsmith.fold
// CHECK:             take %[[BLOCK]]
func.func @square(%y: !llvm.ptr, %n: index, %zero: f32) {
  opsmith.nest [%n] (%row = %n step [%n] bytes 4) {
    %sum = fold %zero : f32 {
      nest [%n, %n] (%from = %row step [%n, %n] bytes 4, %to = %n step [%n, %n] bytes 4) {
        %v = read %y[%from : index] -> f32
        write %v to %y[%to] : f32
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

// An ordered nest's blocks lie within a row.
// CHECK-LABEL: func @ordered(
// CHECK:         scf.for
// CHECK:           arith.minsi %{{.*}}, %c1 :
// CHECK:           scf.for
// CHECK:             arith.minsi %{{.*}}, %c256
func.func @ordered(%y: !llvm.ptr, %n: index, %zero: f32) {
  opsmith.nest [%n] (%row = %n step [%n] bytes 4) {
    %sum = fold %zero : f32 {
      nest [ordered %n, ordered %n] (%from = %row step [%n, %n] bytes 4, %to = %n step [%n, %n] bytes 4) {
        %v = read %y[%from : index] -> f32
        write %v to %y[%to] : f32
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
