// RUN: opsmith-opt %s %to-loops --opsmith-slice-scatters --opsmith-place-scratch --opsmith-form-nests \
// RUN:   --canonicalize --cse | FileCheck %s
// RUN: opsmith-opt %s %to-loops --opsmith-slice-scatters --opsmith-assert-accesses --opsmith-place-scratch \
// RUN:   --opsmith-form-nests | FileCheck %s --check-prefix=REFERENCE

// CHECK-LABEL: func @window(
// CHECK:         opsmith.prepare
// CHECK:         %[[STEP:.*]] = arith.muli %x_stride0, %s
// CHECK:         opsmith.nest [pack %batch_dims, %m] (
// CHECK-NEXT:      %y_at = %c0 step [%y_strides, %y_stride0] bytes 4 likely 1,
// CHECK-NEXT:      %x_at = %{{.*}} step [%x_strides, %[[STEP]]] bytes 4 likely ?,
// CHECK-NEXT:      %index = %c-1 step [%{{.*}}, %s] likely ?) {
// CHECK-NEXT:      %[[INSIDE:.*]] = within %index, %c0 to
// CHECK-NEXT:      %[[V:.*]] = read %x_data[%x_at : index] if %[[INSIDE]]
// CHECK-NEXT:      write %[[V]] to %y_data[%y_at]

// REFERENCE-LABEL: func @window(
// REFERENCE:         opsmith.nest
// REFERENCE:           refuse_if %{{.*}}, internal "an access to 'x' escaped its range check"
opsmith.def @window(%x: f32[*%batch, %n], %s: index, %m: index) -> (%y: f32[*%batch, %m]) {
  map %y[%b, %i] {
    %v = load %x[%b, %i * %s - 1] else 0 : f32
    yield %v : f32
  }
}

// A comparison becomes a guard on one cursor, with the sizes in its bounds.
// CHECK-LABEL: func @diagonal(
// CHECK:           %index = %c0 step [%c-1, %c1] likely 1) {
// CHECK-NEXT:      within %index, %k to %k
opsmith.def @diagonal(%y: inout i1[%n, %n], %k: index) {
  map %y[%i, %j] {
    %on = test %j == %i + %k
    yield %on : i1
  }
}

// Rows are written apart, so they are the outer nest. Halves are summed in f32 scratch.
// CHECK-LABEL: func @overlap_add(
// CHECK:         opsmith.runtime "reserve"
// CHECK:         opsmith.prepare
// CHECK:         opsmith.nest [%rows] (
// CHECK:           %[[SUMS:.*]] = thread_scratch
// CHECK:           nest [%n] (
// CHECK:             write %{{.*}} to %[[SUMS]][%{{.*}}] : f32
// CHECK:           nest [ordered %{{.*}}, ordered %m] (
// CHECK:             add %{{.*}} : f16
// CHECK:           nest [%n] (
// CHECK:             write %{{.*}} to %y_data[%{{.*}}] : f16
opsmith.def @overlap_add(%x: f16[%rows, %k, %m], %n: index) -> (%y: f16[%rows, %n]) {
  scatter add %y from 0 over (%r < %rows, %i < %k, %j < %m) {
    %v = load %x[%r, %i, %j] : f16
    put %v at [%r, %i + %j] else skip : f16
  }
}
