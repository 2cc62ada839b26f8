// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests \
// RUN:   --opsmith-block-sums | FileCheck %s

// CHECK-LABEL: func @columns.only
// CHECK:         fold
// CHECK:           %[[STACK:.*]] = buffer 512
// CHECK:           scf.for
// CHECK:             %[[BLOCK:.*]] = opsmith.fold
// CHECK:             write %[[BLOCK]] to %[[STACK]]
// CHECK:             scf.for
// CHECK:               arith.addf
// CHECK:           %[[TOTAL:.*]] = read %[[STACK]]
// CHECK-NEXT:      take %[[TOTAL]]
opsmith.def @columns(%x: f32[%m, %n]) -> (%out: f32[%n]) {
  call @sum(%x, 0) -> (%out)
}

// Integers are exact in any grouping.
// CHECK-LABEL: func @integers.only
// CHECK-NOT:     scf.for
opsmith.def @integers(%x: i32[%n]) -> (%out: i32[]) {
  call @sum(%x, 0) -> (%out)
}
