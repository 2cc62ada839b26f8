// RUN: opsmith-opt %s --opsmith-peel-small-calls --opsmith-order-axes | FileCheck %s

// CHECK-LABEL: func @rows(
// CHECK-SAME:      %[[M:[^:]*]]: index, %[[N:[^:]*]]: index, %[[STEP:[^:]*]]: index
// CHECK:         arith.cmpi eq, %{{.*}}, %c1
// CHECK:         %[[ROWS:.*]] = arith.muli %{{.*}}, %[[M]]
// CHECK:         %[[COUNT:.*]] = arith.muli %[[ROWS]], %[[N]]
// CHECK:         arith.cmpi ult, %[[COUNT]], %c65
// CHECK:         scf.if
// CHECK-NEXT:      opsmith.nest [%[[M]]] (
// CHECK-NEXT:        %row = %[[STEP]] step [%[[STEP]]]) attributes {role = #opsmith.role<small_call>} {
// CHECK-NEXT:        nest [ordered %[[N]]] (
// CHECK-NEXT:          attributes {role = #opsmith.role<small_call>} {
// CHECK:         } else {
// CHECK-NEXT:      opsmith.plan
func.func @rows(%p: !llvm.ptr, %m: index, %n: index, %step: index, %v: f32) {
  opsmith.nest [pack %p, %m] (%row = %step step [%p, %step]) {
    nest [ordered %n] (%to = %row step [%step] bytes 4)
        attributes {variants = [#opsmith.variant<4>]} {
      write %v to %p[%to] : f32
    }
  }
  return
}

// CHECK-LABEL: func @pack_alone(
// CHECK:         scf.if
// CHECK-NOT:       pack
// CHECK:           attributes {role = #opsmith.role<small_call>} {
// CHECK:         } else {
// CHECK-NEXT:      opsmith.plan
func.func @pack_alone(%p: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [pack %p] (%to = %n step [%p] bytes 4) {
    write %v to %p[%to] : f32
  }
  return
}
