// RUN: opsmith-opt %s --opsmith-lower-scalars --cse | FileCheck %s

// CHECK-LABEL: func @complex(
// CHECK:         %[[Z:.*]]:2 = opsmith.read %{{.*}} -> f32, f32
// CHECK:         %[[RE:.*]] = arith.negf %[[Z]]#0
// CHECK:         %[[IM:.*]] = arith.negf %[[Z]]#1
// CHECK:         opsmith.write %[[RE]], %[[IM]] to
func.func @complex(%p: !llvm.ptr, %at: index) {
  %z = opsmith.read %p[%at : index] -> complex<f32>
  %n = opsmith.neg %z : complex<f32>
  opsmith.write %n to %p[%at] : complex<f32>
  return
}

// CHECK-LABEL: func @unsigned(
// CHECK:         arith.maxui %{{.*}} : i8
// CHECK:         arith.extui %{{.*}} : i8 to i32
func.func @unsigned(%p: !llvm.ptr, %at: index) {
  %a = opsmith.read %p[%at : index] -> ui8
  %b = opsmith.slot 3 : ui8
  %most = opsmith.max %a, %b : ui8
  %wide = opsmith.cast %most : ui8 to i32
  opsmith.write %wide to %p[%at] : i32
  return
}

// Halves round at the store, and not after each operation.
// CHECK-LABEL: func @half(
// CHECK:         opsmith.read %{{.*}} -> i16
// CHECK:         %[[WIDE:.*]] = arith.extf %{{.*}} : bf16 to f32
// CHECK-NEXT:    %[[SUM:.*]] = math.fma %[[WIDE]], %[[WIDE]], %[[WIDE]] : f32
// CHECK-NEXT:    arith.truncf %[[SUM]] : f32 to bf16
func.func @half(%p: !llvm.ptr, %at: index) {
  %a = opsmith.read %p[%at : index] -> bf16
  %square = opsmith.mul %a, %a : bf16
  %sum = opsmith.add %square, %a : bf16
  opsmith.write %sum to %p[%at] : bf16
  return
}
