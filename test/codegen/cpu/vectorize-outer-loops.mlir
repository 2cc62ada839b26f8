// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests \
// RUN:   --opsmith-choose-variants='cpu=x86-64-v3' --opsmith-order-axes \
// RUN:   --opsmith-vectorize-outer-loops='cpu=x86-64-v3' | FileCheck %s

// CHECK-LABEL: func @columns.only
// CHECK:         %[[SUMS:.*]] = opsmith.buffer 65536
// CHECK:         opsmith.nest [ordered %{{.*}}, %{{.*}}, %{{.*}}, %{{.*}}]
// CHECK:             attributes {lanes = 8 : i64}
// CHECK-NEXT:      read %[[SUMS]]
// CHECK-COUNT-4:   arith.addf
// CHECK-NEXT:      write %{{.*}} to %[[SUMS]]
// CHECK:         } else {
// CHECK:           fold
opsmith.def @columns(%x: f32[%m, %n]) -> (%out: f32[%n]) {
  call @sum(%x, 0) -> (%out)
}
