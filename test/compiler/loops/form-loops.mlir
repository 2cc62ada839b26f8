// RUN: opsmith-opt %s %to-loops | FileCheck %s

// What each pass of the loop level prints can be read back.
// RUN: opsmith-opt %project/examples/spellings.mlir --opsmith-inline --opsmith-instantiate=dtypes=f16 %to-loops \
// RUN:   | opsmith-opt --opsmith-fuse --opsmith-find-aliases --opsmith-invert-scatters \
// RUN:   | opsmith-opt --opsmith-slice-scatters --opsmith-find-contractions \
// RUN:   | opsmith-opt --opsmith-block-loops --opsmith-distribute-loops \
// RUN:   | opsmith-opt --opsmith-reserve-tiles --opsmith-place-scratch \
// RUN:   | opsmith-opt --opsmith-form-nests | grep -q 'factors('

// CHECK-LABEL: def @shares(
// CHECK:         loop parallel(%b < *%batch) {
// CHECK-NEXT:      %kept = scratch "kept" [%n] : <f32>
// CHECK-NEXT:      loop parallel(%i < %n) {
// CHECK:             %[[INSIDE:.*]] = within
// CHECK-NEXT:        %[[V:.*]] = get %x_view[%b, %i - 1] if %[[INSIDE]] : f32
// CHECK-NEXT:        set %kept[%i], %[[V]] : f32
// CHECK:           %[[TOTAL:.*]] = loop reduce(%i < %n) from (%{{.*}}) : f32 {
// CHECK:           } combine {
// CHECK:           loop {
// CHECK-NEXT:        set %y_view[%b], %[[TOTAL]] : f32
opsmith.def @shares(%x: f32[*%batch, %n]) -> (%y: f32[*%batch]) {
  for (%b < %batch) {
    %kept = temp f32[%n]
    map %kept[%i] {
      %v = load %x[%b, %i - 1] else 0 : f32
      yield %v : f32
    }
    %total = reduce add over (%i < %n) : f32 {
      %v = load %kept[%i] : f32
      yield %v : f32
    }
    map %y[at %b] { yield %total : f32 }
  }
}

// The check comes first, and has only the axis that the index depends on.
// CHECK-LABEL: def @add_rows(
// CHECK:         loop sequential(%i < %k) {
// CHECK:           locate %ids_view[%i]
// CHECK:           fail_if %{{.*}}, index "{{.*}} is {}, but the size is {}; it comes from '{@}'{^} (form-loops.mlir:48)"
// CHECK:         loop sequential(%i < %k, %j < %d) {
// CHECK:           update add %y_view[%{{.*}}, %j], %v if %{{.*}} from 0 : f32
opsmith.def @add_rows(%ids: i32[%k], %n: index, %d: index, %v: f32) -> (%y: f32[%n, %d]) {
  scatter add %y from 0 over (%i < %k, %j < %d) {
    %id = load %ids[%i] : i32
    %row = cast %id : i32 to index
    put %v at [%row, %j] : f32
  }
}

// CHECK-LABEL: def @rows(
// CHECK:         runs shared 1 {
// CHECK-NEXT:    ^bb0(%first: index, %run: index):
// CHECK:           loop parallel(%i = %first to %first + %run, %j < %m) {
// CHECK-NEXT:        get %xs_view[%i][%j]
opsmith.def @rows(%xs: list<%n, f32[%m]>) -> (%y: f32[%n, %m]) {
  map %y[%i, %j] {
    %v = load %xs[%i][%j] : f32
    yield %v : f32
  }
}
