// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests \
// RUN:   --opsmith-split-reductions | FileCheck %s

// CHECK-LABEL: func @columns.only
// CHECK:         opsmith.prepare
// CHECK:         runtime "allocate_partials"
// CHECK:         %[[PARTIALS:.*]] = opsmith.runtime "partials"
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

// The last of the gathered dimensions stays in the reduction, and the others are pieces.
// CHECK-LABEL: func @listed.only
// CHECK:         runtime "drop_last_dim"(%[[ROWS:[^,]*]],
// CHECK:         opsmith.nest [pack %[[ROWS]], %{{.*}}, pack %kept_dims]
// CHECK-NOT:       gathered
// CHECK:         role<totals>
// CHECK-NOT:     gathered
opsmith.def @listed(%x: f32[*%kept, *%reduced], %axis: axes<%reduced>) -> (%out: f32[*%kept]) {
  map %out[%k] {
    %total = reduce add over (%r < %reduced) : f32 {
      %v = load %x[%k, %r] : f32
      yield %v : f32
    }
    yield %total : f32
  }
}
