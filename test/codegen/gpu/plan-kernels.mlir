// RUN: opsmith-opt %s --opsmith-plan-kernels | FileCheck %s

// Both cursors are dense, and the read may go through shared memory.
// The wider element decides the lanes.
// CHECK-LABEL: func @widen(
// CHECK:         kernel<lanes = 4, axes = 8, roles = [1, 5], widths = [4, 2]>
func.func @widen(%p: !llvm.ptr, %n: index) {
  opsmith.nest [pack %p] (%to = %n step [%p] bytes 4, %from = %n step [%p] bytes 2) {
    %v = read %p[%from : index] -> f16
    %w = arith.extf %v : f16 to f32
    write %w to %p[%to] : f32
  }
  return
}

// A masked read is not dense, and one axis makes no tile.
// CHECK-LABEL: func @masked(
// CHECK:         kernel<lanes = 16, axes = 1, roles = [1, 0], widths = [1, 1]>
func.func @masked(%p: !llvm.ptr, %n: index, %inside: i1) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 1, %from = %n step [%n] bytes 1) {
    %v = read %p[%from : index] if %inside : i1 -> i8
    write %v to %p[%to] : i8
  }
  return
}

// The cursor that decides a loop's length is steady.
// CHECK-LABEL: func @looping(
// CHECK:         kernel<lanes = 8, axes = 1, roles = [0, 2], widths = [1, 0]>
func.func @looping(%p: !llvm.ptr, %n: index, %v: i8) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 1, %i = %n step [%n]) {
    %count = arith.addi %i, %n : index
    nest [ordered %count] () { write %v to %p[%to] : i8 }
  }
  return
}

// With 33 reads, four lanes would need more registers than a thread has.
// CHECK-LABEL: func @many_reads(
// CHECK:         kernel<lanes = 1, axes = 8, roles = [0, 0],
func.func @many_reads(%p: !llvm.ptr, %n: index) {
  opsmith.nest [pack %p] (%to = %n step [%p] bytes 4, %at = %n step [%p] bytes 4) {
    %v0 = read %p[%at : index] -> f32  %v1 = read %p[%at : index] -> f32  %v2 = read %p[%at : index] -> f32
    %v3 = read %p[%at : index] -> f32  %v4 = read %p[%at : index] -> f32  %v5 = read %p[%at : index] -> f32
    %v6 = read %p[%at : index] -> f32  %v7 = read %p[%at : index] -> f32  %v8 = read %p[%at : index] -> f32
    %v9 = read %p[%at : index] -> f32  %v10 = read %p[%at : index] -> f32  %v11 = read %p[%at : index] -> f32
    %v12 = read %p[%at : index] -> f32  %v13 = read %p[%at : index] -> f32  %v14 = read %p[%at : index] -> f32
    %v15 = read %p[%at : index] -> f32  %v16 = read %p[%at : index] -> f32  %v17 = read %p[%at : index] -> f32
    %v18 = read %p[%at : index] -> f32  %v19 = read %p[%at : index] -> f32  %v20 = read %p[%at : index] -> f32
    %v21 = read %p[%at : index] -> f32  %v22 = read %p[%at : index] -> f32  %v23 = read %p[%at : index] -> f32
    %v24 = read %p[%at : index] -> f32  %v25 = read %p[%at : index] -> f32  %v26 = read %p[%at : index] -> f32
    %v27 = read %p[%at : index] -> f32  %v28 = read %p[%at : index] -> f32  %v29 = read %p[%at : index] -> f32
    %v30 = read %p[%at : index] -> f32  %v31 = read %p[%at : index] -> f32  %v32 = read %p[%at : index] -> f32
    write %v0 to %p[%to] : f32
  }
  return
}
