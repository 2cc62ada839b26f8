// A pass that shares a reduction's terms among threads leaves alone one whose writes keep an order.
// RUN: opsmith-opt %s --opsmith-split-reductions | FileCheck %s
// RUN: opsmith-opt %s --opsmith-gpu-split-reductions | FileCheck %s
// RUN: opsmith-opt %s --opsmith-reduce-in-warps | FileCheck %s

// CHECK-NOT: scf.if
// CHECK:     nest [ordered
// CHECK-NOT: nest
func.func @ordered(%frame: !llvm.ptr, %y: !llvm.ptr, %n: index, %zero: f32) {
  opsmith.prepare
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
