// RUN: opsmith-opt %s --opsmith-order-axes | FileCheck %s

// CHECK-LABEL: func @outermost(
// CHECK-SAME:      %[[P:[^:]*]]: !llvm.ptr, %[[N:[^:]*]]: index, %[[START:[^:]*]]: index
// CHECK:         %[[PLAN:[^,]*]], %{{.*}}, %[[STEPS:.*]]:3 = opsmith.plan[%[[P]], %[[N]]] steps[%[[P]], %[[N]]] {widths = array<i64: 4>}
// CHECK:         opsmith.walk %[[PLAN]] share %c0 of %c1 {
// CHECK-NEXT:    ^bb0(%[[PLANES:.*]]: index, %[[ROWS:.*]]: index, %[[COLUMNS:.*]]: index, %[[OFFSET:.*]]: index):
// CHECK-NEXT:      %[[FIRST:.*]] = arith.addi %[[OFFSET]], %[[START]]
// CHECK-NEXT:      nest [%[[PLANES]], %[[ROWS]], %[[COLUMNS]]] (
// CHECK-NEXT:        %to = %[[FIRST]] step [%[[STEPS]]#0, %[[STEPS]]#1, %[[STEPS]]#2]
func.func @outermost(%p: !llvm.ptr, %n: index, %start: index, %v: f32) {
  opsmith.nest [pack %p, %n] (%to = %start step [%p, %n] bytes 4) {
    write %v to %p[%to] : f32
  }
  return
}

// An inner nest is planned only for a pack, and then once, outside.
// CHECK-LABEL: func @inner(
// CHECK:         opsmith.plan{{.*}}ordered
// CHECK:         opsmith.plan
// CHECK:         opsmith.walk
// CHECK:           nest
// CHECK-NEXT:        nest [%{{[a-z0-9]+}}] ()
// CHECK:             walk
// CHECK:               nest [ordered %{{.*}}, ordered %{{.*}}, ordered %{{.*}}] ()
func.func @inner(%p: !llvm.ptr, %n: index) {
  opsmith.nest [%n] () {
    nest [%n] () {}
    nest [ordered pack %p] () {}
  }
  return
}
