// RUN: opsmith-opt %s --opsmith-zero-size-paths --canonicalize | FileCheck %s
// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests | FileCheck %s --check-prefix=WHOLE

// Only the output counts: padding an empty tensor has work to do.
// CHECK-LABEL: def @pad
// CHECK-DAG:     %[[BATCH:.*]] = arith.cmpi sgt, %batch, %c0
// CHECK-DAG:     %[[SIZE:.*]] = arith.addi %n, %p
// CHECK-DAG:     %[[ROW:.*]] = arith.cmpi sgt, %[[SIZE]], %c0
// CHECK:         %[[WORK:.*]] = arith.andi %[[BATCH]], %[[ROW]]
// CHECK-NEXT:    scf.if %[[WORK]] {
// CHECK-NEXT:      map %y

// Without work, the kernel reads sizes alone: no range check, no pointer and no nest.
// WHOLE-LABEL: func @pad.only(
// WHOLE-NOT:     {{refuse_if|prepare|_data|nest}}
// WHOLE:         scf.if
// WHOLE:           opsmith.refuse_if
// WHOLE:           opsmith.prepare
// WHOLE:           %y_data = opsmith.slot
// WHOLE:           opsmith.nest
// WHOLE:             write
// WHOLE-NEXT:      }
// WHOLE-NEXT:    }
// WHOLE-NEXT:    return %c0_i32
opsmith.def @pad(%x: f32[*%batch, %n], %p: index) -> (%y: f32[*%batch, %n + %p]) {
  map %y[%b, %i] {
    %v = load %x[%b, %i - %p] else 0 : f32
    yield %v : f32
  }
}

// A scatter over nothing still initializes its target, and each statement has its own condition.
// CHECK-LABEL: def @two
// CHECK-DAG:     %[[FIRST:.*]] = arith.cmpi sgt, %m, %c0
// CHECK-DAG:     %[[SECOND:.*]] = arith.cmpi sgt, %n, %c0
// CHECK:         scf.if %[[FIRST]] {
// CHECK-NEXT:      scatter
// CHECK:         scf.if %[[SECOND]] {
// CHECK-NEXT:      map
opsmith.def @two(%x: inout f32[%n], %m: index, %v: f32) -> (%y: f32[%m]) {
  scatter add %y from 0 over (%i < %n) { put %v at [%i] : f32 }
  map %x[%i] { yield %v : f32 }
}
