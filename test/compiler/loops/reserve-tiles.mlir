// RUN: opsmith-opt %project/examples/spellings.mlir --opsmith-inline --opsmith-instantiate=dtypes=f32 %to-loops \
// RUN:   --opsmith-find-contractions --opsmith-reserve-tiles | FileCheck %s

// Nothing is reserved for a contraction that does not stand alone.
// CHECK-LABEL: def @in_for.f32(
// CHECK-NOT:     reserve_tiles
// CHECK-LABEL: def @by_element.f32(

// CHECK-LABEL: def @divided.f32(
// CHECK:         runtime "reserve_tiles"
// CHECK:         prepare

// CHECK-LABEL: def @each_item.f32(
// CHECK:         runs 5 {
// CHECK:         runs 5 {
// CHECK:           runtime "reserve_tiles"
// CHECK:         prepare
