// RUN: opsmith-opt %s --opsmith-order-axes --opsmith-prefetch --cse | FileCheck %s

// Of a tensor that is updated, the write alone looks ahead. A loaded index has no next place.
// CHECK-LABEL: func @planned(
// CHECK:         %[[PLAN:[^,]*]], %{{.*}} = opsmith.plan
// CHECK:         %[[OF_Y:.*]] = opsmith.runtime "ahead"(%[[PLAN]], %c0, %c4)
// CHECK:         %[[OF_IDS:.*]] = opsmith.runtime "ahead"(%[[PLAN]], %c1, %c8)
// CHECK:         opsmith.walk
// CHECK:           read %{{.*}}] ahead %[[OF_IDS]] -> i64
// CHECK-COUNT-2:   read %{{.*}} : index] -> f32
// CHECK:           write %{{.*}}] ahead %[[OF_Y]] : f32
func.func @planned(%ids: !llvm.ptr, %x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4, %at = %n step [%n] bytes 8)
      attributes {variants = [#opsmith.variant<4, 8>]} {
    %id = read %ids[%at : index] -> i64
    %from = arith.index_cast %id : i64 to index
    %v = read %x[%from : index] -> f32
    %old = read %y[%to : index] -> f32
    %sum = arith.addf %old, %v : f32
    write %sum to %y[%to] : f32
  }
  return
}

// CHECK-LABEL: func @shared_by_the_batch(
// CHECK:         read %{{.*}} : index] -> f32
// CHECK:         write %{{.*}}] ahead
func.func @shared_by_the_batch(%bias: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %zero = arith.constant 0 : index
  opsmith.nest [%n, %n] (%to = %n step [%n, %n] bytes 4, %at = %n step [%zero, %n] bytes 4)
      attributes {variants = [#opsmith.variant<4, 4>]} {
    %v = read %bias[%at : index] -> f32
    write %v to %y[%to] : f32
  }
  return
}

// CHECK-LABEL: func @inner(
// CHECK:         read %{{.*}}] ahead %c4096 -> f32
// CHECK-NEXT:    read %{{.*}} : index] -> f32
// CHECK:         write %{{.*}}] : f32
func.func @inner(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  opsmith.nest [%n] () {
    nest [%n] (%at = %n step [%n] bytes 4) attributes {variants = [#opsmith.variant<4>]} {
      %v = read %x[%at : index] -> f32
      %old = read %y[%at : index] -> f32
      %sum = arith.addf %old, %v : f32
      write %sum to %y[%at] : f32
    }
  }
  return
}

// CHECK-LABEL: func @scalar(
// CHECK-NOT:     ahead
func.func @scalar(%y: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4) {
    write %v to %y[%to] : f32
  }
  return
}
