// RUN: opsmith-opt %s --opsmith-specialize --cse | FileCheck %s

// CHECK-LABEL: func @copy(
// CHECK-SAME:      %[[N:[^:]*]]: index, %[[S:[^:]*]]: index, %[[T:[^:]*]]: index)
// CHECK:         arith.cmpi eq, %[[S]], %c4
// CHECK:         arith.cmpi eq, %[[T]], %c4
// CHECK:         scf.if
// CHECK-NEXT:      opsmith.nest
// CHECK-NEXT:        step [%c4] bytes 4,
// CHECK-NEXT:        step [%c4] bytes 4) attributes {lanes = 8 : i64} {
// CHECK:         } else {
// CHECK:           scf.if
// CHECK:             step [%c4] bytes 4,
// CHECK-NEXT:        step [%[[T]]] bytes 4) attributes {lanes = 8 : i64} {
// CHECK:           } else {
// CHECK:             step [%[[S]]] bytes 4,
// CHECK-NEXT:        step [%[[T]]] bytes 4) {
func.func @copy(%p: !llvm.ptr, %n: index, %s: index, %t: index) {
  opsmith.nest [%n] (%to = %n step [%s] bytes 4, %from = %n step [%t] bytes 4) attributes {
      lanes = 8, variants = [array<i64: 4, 4>, array<i64: 4, -9223372036854775808>]} {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}
