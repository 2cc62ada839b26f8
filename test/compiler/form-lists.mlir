// RUN: opsmith-opt %s %to-loops --opsmith-bind-views --opsmith-form-nests --canonicalize --cse | FileCheck %s

// CHECK-LABEL: func private @rows.run0(
// CHECK:         opsmith.nest [%{{.*}}, %m] (
// CHECK:           %xs_at = %c0 step [%c0, %xs_stride0] bytes 4 tabled likely 1,
// CHECK-NEXT:      %entry = %{{.*}} step [%c8, %c0] tabled) {
// CHECK-NEXT:      %[[ITEM:.*]], %{{.*}} = item %xs_table[%entry] bits %xs_data {length = 256 : i64}
// CHECK-NEXT:      read %[[ITEM]][%xs_at : index]
// CHECK-LABEL: func @rows(
// CHECK:         opsmith.prepare
// CHECK:         opsmith.runtime "runs"
opsmith.def @rows(%xs: list<%n, f32[%m]>) -> (%y: f32[%n, %m]) {
  map %y[%i, %j] {
    %v = load %xs[%i][%j] : f32
    yield %v : f32
  }
}

// With arrays, an entry that is repeated later is masked. Without, the subscript is a plain view.
// CHECK-LABEL: func @set(
// CHECK:         scf.if
// CHECK:           %[[ITEM:.*]], %[[PRESENT:.*]] = item %x_table[%entry]
// CHECK-NEXT:      write %v to %[[ITEM]][%x_at] if %[[PRESENT]]
// CHECK:         else
// CHECK:           write %v to %x_data{{.*}}[%x_at] : f32
opsmith.def @set(%x: inout f32[*%picked], %index: subscript<%x>, %v: f32) {
  map %x[%p] {
    yield %v : f32
  }
}

// The check has only the axis that the index depends on.
// CHECK-LABEL: func @lookup(
// CHECK:         opsmith.nest [ordered %{{[0-9]+}}] (
// CHECK:           refuse_if %{{.*}}, index "the index into dimension n of 'x' is {}, but the size is {}; it comes from '{@}'{^} (form-lists.mlir:41)"
// CHECK:         opsmith.nest [%k, %d] (
opsmith.def @lookup(%x: f32[%n, %d], %ids: i32[%k]) -> (%y: f32[%k, %d]) {
  map %y[%i, %j] {
    %id = load %ids[%i] : i32
    %row = cast %id : i32 to index
    %v = load %x[%row, %j] : f32
    yield %v : f32
  }
}
