// RUN: opsmith-opt %project/examples/spellings.mlir --opsmith-inline --opsmith-instantiate=dtypes=f32 %to-loops \
// RUN:   --opsmith-expand-scratch | FileCheck %s

// CHECK-LABEL: def @two_layers.f32(
// CHECK:         %hidden = scratch "hidden" [*%batch, %h]
// CHECK-NEXT:    loop parallel(%b < *%batch) {
// CHECK:           set %hidden[%b, %j]
// CHECK:           get %hidden[%b, %j]
