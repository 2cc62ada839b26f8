// RUN: opsmith-opt %s %to-loops --opsmith-fuse | FileCheck %s

// A cheap map goes into a contraction's factor, and the contraction into the map that follows it.
// CHECK-LABEL: def @both_ends
// CHECK-NOT:     scratch
// CHECK:         loop parallel
// CHECK:           loop reduce
// CHECK-NEXT:        get %a_view
// CHECK-NEXT:        cast
// CHECK:           tanh
opsmith.def @both_ends(%a: i8[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  %wide = temp f32[%m, %k]
  %product = temp f32[%m, %n]
  call @copy(%wide, %a)
  call @matmul(%wide, %b) -> (%product)
  map %out[%i, %j] {
    %v = load %product[%i, %j] : f32
    %t = tanh %v : f32
    yield %t : f32
  }
}

// CHECK-LABEL: def @read_many_times
// CHECK:         scratch
opsmith.def @read_many_times(%a: f32[%n, %n]) -> (%out: f32[%n, %n]) {
  %square = temp f32[%n, %n]
  call @matmul(%a, %a) -> (%square)
  call @matmul(%square, %a) -> (%out)
}

// CHECK-LABEL: def @source_changes
// CHECK:         scratch
opsmith.def @source_changes(%x: inout f32[%n]) -> (%old: f32[%n]) {
  %kept = temp f32[%n]
  call @copy(%kept, %x)
  call @fill(%x, 0)
  call @copy(%old, %kept)
}

// CHECK-LABEL: def @computed_index
// CHECK:         scratch
opsmith.def @computed_index(%x: f32[%n], %k: index) -> (%out: f32[]) {
  %kept = temp f32[%n]
  call @copy(%kept, %x)
  map %out[] {
    %v = load %kept[%k] : f32
    yield %v : f32
  }
}
