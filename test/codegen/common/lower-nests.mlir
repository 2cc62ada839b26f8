// RUN: opsmith-opt %s --opsmith-lower-nests | FileCheck %s
// RUN: opsmith-opt %s --opsmith-order-axes --opsmith-lower-nests | FileCheck %s --check-prefix=PLANNED

// CHECK-LABEL: func @fill(
// CHECK-SAME:      %[[PACK:[^:]*]]: !llvm.ptr, %[[STRIDES:[^:]*]]: !llvm.ptr, %[[N:[^:]*]]: index, %[[STEP:[^:]*]]: index
// CHECK:         scf.for %[[FLAT:.*]] = %c0
// CHECK:           %[[OFFSET:.*]] = opsmith.runtime "pack_offset"(%[[PACK]], %[[STRIDES]], %[[FLAT]])
// CHECK:           %[[ROW:.*]] = arith.addi %[[N]], %[[OFFSET]]
// CHECK:           scf.for %[[I:.*]] = %{{.*}} to %[[N]]
// CHECK:             %[[MOVED:.*]] = arith.muli %[[I]], %[[STEP]]
// CHECK:             %[[AT:.*]] = arith.addi %[[ROW]], %[[MOVED]]
// CHECK:             arith.cmpi sge, %[[AT]], %[[N]]
// CHECK:             arith.cmpi sle, %[[AT]], %[[STEP]]
// CHECK:             opsmith.write %{{.*}}[%[[AT]]]

// PLANNED:       opsmith.runtime "plan"(%[[PLAN:[^,]*]],
// PLANNED:       opsmith.runtime "walk_begin"(%[[WALK:[^,]*]], %[[PLAN]],
// PLANNED:       scf.while
// PLANNED:         opsmith.runtime "walk_next"(%[[WALK]], %[[PLAN]])
// PLANNED-COUNT-3: scf.for
func.func @fill(%pack: !llvm.ptr, %strides: !llvm.ptr, %n: index, %step: index, %v: f32) {
  opsmith.nest [pack %pack, %n] (%at = %n step [%strides, %step] bytes 4) {
    %inside = within %at, %n to %step
    write %v to %pack[%at] if %inside : i1 : f32
  }
  return
}
