// RUN: opsmith-opt %s --opsmith-lower-scalars --canonicalize | FileCheck %s

// CHECK-LABEL: func @cube(
// CHECK:         %[[X:.*]] = arith.extf
// CHECK:         %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK:         arith.mulf %[[SQUARE]], %[[X]]
// CHECK-NOT:     deferred
func.func @cube(%p: !llvm.ptr, %at: index) {
  %x = opsmith.read %p[%at : index] -> f16
  %three = opsmith.constant 3.0 : f16
  %y = opsmith.pow %x, %three : f16
  opsmith.write %y to %p[%at] : f16
  return
}

// CHECK-LABEL: func @sine(
// CHECK:         %[[X:.*]] = arith.extf
// CHECK:         opsmith.deferred "sin"(%[[X]]) : f32
func.func @sine(%p: !llvm.ptr, %at: index) {
  %x = opsmith.read %p[%at : index] -> bf16
  %y = opsmith.sin %x : bf16
  opsmith.write %y to %p[%at] : bf16
  return
}

// An infinity is tested for after rounding, since 70000 is finite in f32 but not in f16.
// CHECK-LABEL: func @overflows(
// CHECK:         arith.mulf
// CHECK:         arith.truncf
// CHECK:         arith.cmpf oeq
func.func @overflows(%p: !llvm.ptr, %at: index) {
  %x = opsmith.read %p[%at : index] -> f16
  %square = opsmith.mul %x, %x : f16
  %y = opsmith.isinf %square : f16
  opsmith.write %y to %p[%at] : i1
  return
}
