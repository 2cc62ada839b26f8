// RUN: opsmith-opt %s --opsmith-specialize=cpu=x86-64-v3 --cse | FileCheck %s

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
      variants = [#opsmith.variant<4, 4>, #opsmith.variant<4, ?>]} {
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}

// Each iteration of a scatter's update has its own element, so its rows need no test.
// CHECK-LABEL: func @update(
// CHECK-NOT:     ptrtoint
// CHECK:         opsmith.nest [ordered %{{.*}}, ordered %{{.*}}]
// CHECK:           attributes {lanes = 8 : i64}
func.func @update(%y: !llvm.ptr, %x: !llvm.ptr, %n: index) {
  opsmith.nest [ordered %n, ordered %n] (%to = %n step [%n, %n] bytes 4, %from = %n step [%n, %n] bytes 4)
      attributes {variants = [#opsmith.variant<4, 4>]} {
    %old = read %y[%to : index] -> f32
    %v = read %x[%from : index] -> f32
    %sum = arith.addf %old, %v : f32
    write %sum to %y[%to] : f32
  }
  return
}

// Two offsets from one pointer may meet. A row in which they do not is no longer ordered.
// CHECK-LABEL: func @recurrence(
// CHECK:         opsmith.nest [ordered %{{[^,]*}}] (
// CHECK:           llvm.ptrtoint
// CHECK:           scf.if
// CHECK-NEXT:        opsmith.nest [%{{[^,]*}}] (
// CHECK:               attributes {lanes = 8 : i64}
// CHECK:           } else {
// CHECK-NEXT:        opsmith.nest [ordered %{{[^,]*}}] (
// CHECK-NOT:           lanes
func.func @recurrence(%y: !llvm.ptr, %n: index) {
  %next = llvm.getelementptr %y[1] : (!llvm.ptr) -> !llvm.ptr, f32
  opsmith.nest [ordered %n, ordered %n] (%at = %n step [%n, %n] bytes 4)
      attributes {variants = [#opsmith.variant<4>]} {
    %v = read %y[%at : index] -> f32
    write %v to %next[%at] : f32
  }
  return
}

// CHECK-LABEL: func @two_writes(
// CHECK:         llvm.ptrtoint
func.func @two_writes(%y: !llvm.ptr, %n: index, %m: index, %u: f32, %v: f32) {
  opsmith.nest [ordered %n] (%first = %n step [%n] bytes 4, %second = %m step [%n] bytes 4)
      attributes {variants = [#opsmith.variant<4, 4>]} {
    write %u to %y[%first] : f32
    write %v to %y[%second] : f32
  }
  return
}

// Two reads of one slot give one tensor, and those of different slots give two.
// CHECK-LABEL: func @slots(
// CHECK-COUNT-2: llvm.ptrtoint
// CHECK-NOT:     llvm.ptrtoint
func.func @slots(%frame: !llvm.ptr, %n: index, %m: index) {
  %y = opsmith.slot 8 : !llvm.ptr
  %x = opsmith.slot 9 : !llvm.ptr
  opsmith.set_slot 10, %n
  %again = opsmith.slot 8 : !llvm.ptr
  opsmith.nest [ordered %n] (%to = %n step [%n] bytes 4, %from = %m step [%n] bytes 4)
      attributes {variants = [#opsmith.variant<4, 4>]} {
    %u = read %x[%from : index] -> f32
    %v = read %again[%from : index] -> f32
    %sum = arith.addf %u, %v : f32
    write %sum to %y[%to] : f32
  }
  return
}
