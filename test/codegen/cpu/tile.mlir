// RUN: opsmith-opt %s --opsmith-order-axes --opsmith-tile | FileCheck %s

// CHECK-LABEL: func @copy(
// CHECK:         ^bb0(%[[PLANES:[^:]*]]: index, %[[ROWS:[^:]*]]: index, %[[COLUMNS:[^:]*]]: index
// CHECK:           %[[TALL:.*]] = arith.select %[[GATHERS:.*]], %c1024, %c256
// CHECK:           %[[HEIGHT:.*]] = arith.select %[[DISAGREE:.*]], %[[TALL]], %[[ROWS]]
// CHECK:           %[[NARROW:.*]] = arith.select %[[GATHERS]], %c8, %c16
// CHECK:           %[[WIDTH:.*]] = arith.select %[[DISAGREE]], %[[NARROW]], %[[COLUMNS]]
// CHECK:           nest [%[[PLANES]]] (
// CHECK:             scf.for %{{.*}} to %[[ROWS]] step %[[HEIGHT]]
// CHECK:               %[[H:.*]] = arith.minsi %{{.*}}, %[[HEIGHT]]
// CHECK:               scf.for %{{.*}} to %[[COLUMNS]] step %[[WIDTH]]
// CHECK:                 %[[W:.*]] = arith.minsi %{{.*}}, %[[WIDTH]]
// CHECK:                 nest [%[[H]], %[[W]]] (
func.func @copy(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n, %n] (%to = %n step [%n, %n] bytes 4, %from = %n step [%n, %n] bytes 4) {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}

// One operand cannot disagree.
// CHECK-LABEL: func @fill(
// CHECK-NOT:     scf.for
func.func @fill(%p: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [%n, %n] (%to = %n step [%n, %n] bytes 4) {
    write %v to %p[%to] : f32
  }
  return
}

// Tiles would change the order of the iterations.
// CHECK-LABEL: func @ordered(
// CHECK-NOT:     scf.for
func.func @ordered(%p: !llvm.ptr, %n: index) {
  opsmith.nest [ordered %n, %n] (%to = %n step [%n, %n] bytes 4, %from = %n step [%n, %n] bytes 4) {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}
