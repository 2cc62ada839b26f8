// RUN: opsmith-opt %s --opsmith-merge-cursors --canonicalize | FileCheck %s

// Five loads keep the last one's cursor, and so do their guards. The written cursor stays.
// CHECK-LABEL: func @filter(
// CHECK:         opsmith.nest
// CHECK-NEXT:      %to = %c0 step
// CHECK-NEXT:      %e = %c4 step
// CHECK-NEXT:      %m = %c4 step [%c1]) {
// CHECK-NEXT:      %[[I:.*]] = arith.addi %m, %c-4
// CHECK-NEXT:      %[[INSIDE:.*]] = within %[[I]],
// CHECK-NEXT:      %[[A:.*]] = arith.addi %e, %c-4
// CHECK-NEXT:      read %{{.*}}[%[[A]] : index] if %[[INSIDE]]
func.func @filter(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%to = %c0 step [%c1] bytes 1,
      %a = %c0 step [%c1] bytes 1, %b = %c1 step [%c1] bytes 1, %c = %c2 step [%c1] bytes 1,
      %d = %c3 step [%c1] bytes 1, %e = %c4 step [%c1] bytes 1, %i = %c0 step [%c1],
      %j = %c1 step [%c1], %k = %c2 step [%c1], %l = %c3 step [%c1], %m = %c4 step [%c1]) {
    %has_a = within %i, %c0 to %n
    %va = read %x[%a : index] if %has_a : i1 -> i8
    %has_b = within %j, %c0 to %n
    %vb = read %x[%b : index] if %has_b : i1 -> i8
    %has_c = within %k, %c0 to %n
    %vc = read %x[%c : index] if %has_c : i1 -> i8
    %has_d = within %l, %c0 to %n
    %vd = read %x[%d : index] if %has_d : i1 -> i8
    %has_e = within %m, %c0 to %n
    %ve = read %x[%e : index] if %has_e : i1 -> i8
    write %va, %vb, %vc, %vd, %ve to %y[%to] : i8, i8, i8, i8, i8
  }
  return
}

// The gaps of an inner nest's cursors are found before the outer nest, which then needs one too.
// CHECK-LABEL: func @inner(
// CHECK-COUNT-4: arith.subi
// CHECK-NEXT:    opsmith.nest
// CHECK-NEXT:      %row =
// CHECK-NEXT:      %e_row = {{.*}}) {
// CHECK-NEXT:      nest
// CHECK-NEXT:        %to = %row
// CHECK-NEXT:        %e = %e_row {{.*}}) {
func.func @inner(%x: !llvm.ptr, %y: !llvm.ptr, %n: index,
    %c0: index, %c1: index, %c2: index, %c3: index, %c4: index) {
  opsmith.nest [%n] (%row = %c0 step [%n] bytes 1,
      %a_row = %c0 step [%n] bytes 1,
      %b_row = %c1 step [%n] bytes 1,
      %c_row = %c2 step [%n] bytes 1,
      %d_row = %c3 step [%n] bytes 1,
      %e_row = %c4 step [%n] bytes 1) {
    opsmith.nest [%n] (%to = %row step [%c1] bytes 1,
        %a = %a_row step [%c1] bytes 1,
        %b = %b_row step [%c1] bytes 1,
        %c = %c_row step [%c1] bytes 1,
        %d = %d_row step [%c1] bytes 1,
        %e = %e_row step [%c1] bytes 1) {
      %va = read %x[%a : index] -> i8
      %vb = read %x[%b : index] -> i8
      %vc = read %x[%c : index] -> i8
      %vd = read %x[%d : index] -> i8
      %ve = read %x[%e : index] -> i8
      write %va, %vb, %vc, %vd, %ve to %y[%to] : i8, i8, i8, i8, i8
    }
  }
  return
}

// The first cursor drifts from the others along the outer axis, and four are too few to merge.
// CHECK-LABEL: func @drifting(
// CHECK-NOT:     arith.addi
func.func @drifting(%x: !llvm.ptr, %y: !llvm.ptr, %n: index,
    %c0: index, %c1: index, %c2: index, %c3: index, %c4: index) {
  opsmith.nest [%n] (%row = %c0 step [%n] bytes 1,
      %a_row = %c0 step [%c1] bytes 1,
      %b_row = %c1 step [%n] bytes 1,
      %c_row = %c2 step [%n] bytes 1,
      %d_row = %c3 step [%n] bytes 1,
      %e_row = %c4 step [%n] bytes 1) {
    opsmith.nest [%n] (%to = %row step [%c1] bytes 1,
        %a = %a_row step [%c1] bytes 1,
        %b = %b_row step [%c1] bytes 1,
        %c = %c_row step [%c1] bytes 1,
        %d = %d_row step [%c1] bytes 1,
        %e = %e_row step [%c1] bytes 1) {
      %va = read %x[%a : index] -> i8
      %vb = read %x[%b : index] -> i8
      %vc = read %x[%c : index] -> i8
      %vd = read %x[%d : index] -> i8
      %ve = read %x[%e : index] -> i8
      write %va, %vb, %vc, %vd, %ve to %y[%to] : i8, i8, i8, i8, i8
    }
  }
  return
}

// A row can be tested for conflicts only at its cursors.
// CHECK-LABEL: func @recurrence(
// CHECK-NOT:     arith.addi
func.func @recurrence(%y: !llvm.ptr, %n: index,
    %c0: index, %c1: index, %c2: index, %c3: index, %c4: index) {
  opsmith.nest [ordered %n] (%to = %n step [%c1] bytes 1,
      %a = %c0 step [%c1] bytes 1,
      %b = %c1 step [%c1] bytes 1,
      %c = %c2 step [%c1] bytes 1,
      %d = %c3 step [%c1] bytes 1,
      %e = %c4 step [%c1] bytes 1) {
    %va = read %y[%a : index] -> i8
    %vb = read %y[%b : index] -> i8
    %vc = read %y[%c : index] -> i8
    %vd = read %y[%d : index] -> i8
    %ve = read %y[%e : index] -> i8
    write %va, %vb, %vc, %vd, %ve to %y[%to] : i8, i8, i8, i8, i8
  }
  return
}
