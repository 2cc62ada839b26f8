// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests \
// RUN:   --opsmith-split-reductions | FileCheck %s

// CHECK-LABEL: func @columns.only
// CHECK:         runtime "reserve_area"
// CHECK:         opsmith.prepare
// CHECK:         %[[PARTIALS:.*]] = opsmith.runtime "area"
// CHECK:         opsmith.nest [%[[PIECES:.*]], %n]
// CHECK:           %[[PART:.*]] = fold
// CHECK:           write %[[PART]] to %[[PARTIALS]]
// CHECK:         opsmith.nest [%n]
// CHECK:             attributes {role = #opsmith.role<totals>}
// CHECK:           fold
// CHECK:             nest [%[[PIECES]]]
// CHECK:               read %[[PARTIALS]]
// CHECK:           write %{{.*}} to %out_data
opsmith.def @columns(%x: f32[%m, %n]) -> (%out: f32[%n]) {
  call @sum(%x, 0) -> (%out)
}

// CHECK-LABEL: func @product.only
// CHECK-NOT:     area
opsmith.def @product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  call @matmul(%a, %b) -> (%out)
}
