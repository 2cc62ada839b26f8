// RUN: opsmith-opt %s --opsmith-cpu-pipeline=stop-after=nests \
// RUN:   --opsmith-tile-contractions='cpu=x86-64-v3' | FileCheck %s

// CHECK-LABEL: func @product.only
// CHECK:         runtime "reserve_tiles"
// CHECK:         opsmith.prepare
// CHECK:         runtime "cut_tiles"
// CHECK:         omp.parallel
// CHECK:           runtime "next_round"
// CHECK-COUNT-2:   attributes {role = #opsmith.role<tile>}
// CHECK:           call @microkernel.f32(
// CHECK:           attributes {role = #opsmith.role<tile>}
// CHECK:         } else {
// CHECK:           fold
opsmith.def @product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  call @matmul(%a, %b) -> (%out)
}

// No axis moves the vector alone, so nothing of the matrix is used again.
// CHECK-LABEL: func @by_vector.only
// CHECK-NOT:     cut_tiles
opsmith.def @by_vector(%a: f32[%m, %k], %b: f32[%k]) -> (%out: f32[%m]) {
  call @matmul(%a, %b) -> (%out)
}

// CHECK-LABEL:    func private @microkernel.f32.6x2(
// CHECK-COUNT-60:   math.fma {{.*}} : vector<8xf32>
// CHECK-NOT:        math.fma
// CHECK:            return
