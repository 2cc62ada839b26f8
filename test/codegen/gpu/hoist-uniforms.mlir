// RUN: opsmith-opt %s --opsmith-hoist-uniforms | FileCheck %s

// CHECK-LABEL: func @stencil(
// CHECK-SAME:      %[[P:[^:]*]]: !llvm.ptr, %[[N:[^:]*]]: index, %[[K:[^:]*]]: index
// CHECK:         arith.muli %[[N]], %[[K]]
// CHECK:         %[[GAP:.*]] = arith.subi %[[K]], %[[N]]
// CHECK:         nest [%[[N]]] (
// CHECK-NEXT:        %left = %[[N]] step [%[[K]]] bytes 4) {
// CHECK-NEXT:      arith.mulf
// CHECK-NEXT:      %[[RIGHT:.*]] = arith.addi %left, %[[GAP]]
// CHECK-NEXT:      write %{{.*}} to %[[P]][%[[RIGHT]]]
func.func @stencil(%p: !llvm.ptr, %n: index, %k: index, %v: f32) {
  opsmith.nest [%n] (%left = %n step [%k] bytes 4, %right = %k step [%k] bytes 4) {
    %uniform = arith.muli %n, %k : index
    %square = arith.mulf %v, %v : f32
    write %square to %p[%right] : f32
    %at = arith.addi %left, %uniform : index
    write %v to %p[%at] : f32
  }
  return
}
