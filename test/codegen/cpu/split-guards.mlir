// RUN: opsmith-opt %s --opsmith-split-guards=cpu=x86-64-v3 --canonicalize | FileCheck %s --implicit-check-not=within
// RUN: opsmith-opt %s --opsmith-split-guards=cpu=x86-64-v4 --canonicalize | FileCheck %s --check-prefix=MASKS

// Columns 3 to 7 of 10 have -3 + column in [0, 4]: a fill of 3, a copy of 5 and a fill of 2.
// CHECK-LABEL: func @known(
// CHECK:         opsmith.nest [%c3] (
// CHECK-NEXT:      %to = %c0 step
// CHECK-NEXT:      write %cst
// CHECK:         opsmith.nest [%c5] (
// CHECK-NEXT:      %to = %c12 step
// CHECK-NEXT:      read %{{.*}}[%to : index] -> f32
// CHECK:         opsmith.nest [%c2] (
// CHECK-NEXT:      %to = %c32 step
// CHECK-NEXT:      write %cst
func.func @known(%x: !llvm.ptr, %y: !llvm.ptr) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %first = arith.constant -3 : index
  opsmith.nest [%c10] (%to = %c0 step [%c4] bytes 4, %at = %first step [%c1]) attributes {lanes = 8} {
    %inside = within %at, %c0 to %c4
    %v = read %x[%to : index] if %inside : i1 -> f32
    write %v to %y[%to] : f32
  }
  return
}

// 9, 7, 5, 3, 1, -1: the last four are at most 6, and the far bound must not overflow.
// CHECK-LABEL: func @falling(
// CHECK:         opsmith.nest [%c4] (
// CHECK-NEXT:      %to = %c8 step
// CHECK-NEXT:      write %{{.*}} to %{{.*}}[%to] : f32
// CHECK-NOT:     opsmith.nest
func.func @falling(%y: !llvm.ptr, %v: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c9 = arith.constant 9 : index
  %step = arith.constant -2 : index
  %least = arith.constant -9223372036854775808 : index
  opsmith.nest [%c6] (%to = %c0 step [%c4] bytes 4, %at = %c9 step [%step]) attributes {lanes = 8} {
    %inside = within %at, %least to %c6
    write %v to %y[%to] if %inside : i1 : f32
  }
  return
}

// CHECK-LABEL: func @two(
// CHECK:         scf.while
// CHECK-COUNT-2:   opsmith.within
// CHECK:           scf.if
// CHECK-COUNT-2:     read %{{.*}} : index] -> f32
// CHECK:           } else {
// CHECK-COUNT-2:     read %{{.*}} : index] if %

// MASKS-LABEL: func @two(
// MASKS:         attributes {lanes = 16 : i64, longest_row = 16 : i64}
// MASKS-COUNT-2:   arith.cmpi ult, %{{.*}} : i32
// MASKS:         attributes {lanes = 16 : i64, longest_row = 128 : i64}
// MASKS:         scf.while
func.func @two(%x: !llvm.ptr, %y: !llvm.ptr, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  opsmith.nest [%n, %n] (%to = %c0 step [%n, %c4] bytes 4, %at = %c0 step [%k, %c1])
      attributes {lanes = 16} {
    %left = within %at, %c1 to %n
    %right = within %at, %c0 to %k
    %a = read %x[%to : index] if %left : i1 -> f32
    %b = read %x[%to : index] if %right : i1 -> f32
    %sum = arith.addf %a, %b : f32
    write %sum to %y[%to] : f32
  }
  return
}

// A guard that picks an index leaves a dense middle, and scalar ends.
// CHECK-LABEL: func @border(
// CHECK:         opsmith.nest [%c3] (
// CHECK-NOT:       lanes
// CHECK:           read %{{.*}}[%c0 : index]
// CHECK:         opsmith.nest [%c7] (
// CHECK-NEXT:      lanes = 8
// CHECK-NEXT:      read %{{.*}}[%to : index]
func.func @border(%x: !llvm.ptr, %y: !llvm.ptr) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %first = arith.constant -3 : index
  opsmith.nest [%c10] (%to = %c0 step [%c4] bytes 4, %at = %first step [%c1]) attributes {lanes = 8} {
    %inside = within %at, %c0 to %c10
    %from = arith.select %inside, %to, %c0 : index
    %v = read %x[%from : index] -> f32
    write %v to %y[%to] : f32
  }
  return
}
