// RUN: opsmith-opt %s --opsmith-lower-entry | FileCheck %s

// CHECK-LABEL: func @solve(
// CHECK-SAME:      %[[FRAME:.*]]: !llvm.ptr)
// CHECK:         llvm.getelementptr %[[FRAME]][5]
// CHECK:         %[[PAIR:.*]] = "llvm.intr.smul.with.overflow"
// CHECK:         %[[OVERFLOW:.*]] = llvm.extractvalue %[[PAIR]][1]
// CHECK:         cf.cond_br %[[OVERFLOW]] weights([1, 2000]), ^[[REFUSE:.*]], ^[[NEXT:.*]]
// CHECK:       ^[[REFUSE]]:
// CHECK:         %[[STATUS:.*]] = call @opsmith_rt_refuse(%[[FRAME]], %c4_i32, %{{.*}}, %{{.*}}, %c5)
// CHECK-NEXT:    return %[[STATUS]]
// CHECK:       ^[[NEXT]]:
// CHECK:         llvm.store
// CHECK:         %[[PREPARED:.*]] = call @opsmith_rt_prepare(%[[FRAME]], %{{.*}})
// CHECK:         return %[[PREPARED]]
// CHECK:       llvm.mlir.global private unnamed_addr constant @message("{} squared\00")
func.func @solve(%frame: !llvm.ptr) -> i32 {
  %n = opsmith.slot 5 : index
  %square, %overflow = opsmith.checked mul %n, %n
  opsmith.refuse_if %overflow, overflow "{} squared"(%n) blame [0, 2]
  opsmith.set_slot 6, %square
  opsmith.prepare
  %ok = arith.constant 0 : i32
  return %ok : i32
}
