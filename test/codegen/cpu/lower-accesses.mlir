// RUN: opsmith-opt %s --opsmith-lower-accesses=cpu=x86-64-v4 --canonicalize | FileCheck %s --check-prefixes=CHECK,MASKS
// RUN: opsmith-opt %s --opsmith-lower-accesses=cpu=x86-64-v2 --canonicalize | FileCheck %s --check-prefixes=CHECK,LANES

// Elements 0, 2, 4 and 6: the second load starts at element 3, so that it ends at 6.
// CHECK-LABEL: func @strided_read(
// CHECK:         llvm.load %{{.*}} {alignment = 1 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK:         arith.addi %{{.*}}, %c12
// CHECK:         llvm.load
// CHECK:         vector.shuffle %{{.*}} [0, 1, 5, 7]
func.func @strided_read(%p: !llvm.ptr, %at: index) -> vector<4xf32> {
  %v = opsmith.read %p[%at : index] {step = 2} -> vector<4xf32>
  return %v : vector<4xf32>
}

// CHECK-LABEL: func @strided_write(
// MASKS-DAG:     arith.constant dense<[true, false, true, false]>
// MASKS-DAG:     arith.constant dense<[false, true, false, true]>
// MASKS-COUNT-2: llvm.intr.masked.store
// LANES-COUNT-4: llvm.store %{{.*}} : f32, !llvm.ptr
func.func @strided_write(%p: !llvm.ptr, %at: index, %v: vector<4xf32>) {
  opsmith.write %v to %p[%at] {step = 2} : vector<4xf32>
  return
}

// CHECK-LABEL: func @complex_stream(
// CHECK:         vector.interleave
// CHECK:         llvm.store %{{.*}} {alignment = 16 : i64, nontemporal} : vector<4xf64>
func.func @complex_stream(%p: !llvm.ptr, %at: index, %re: vector<2xf64>, %im: vector<2xf64>) {
  opsmith.write %re, %im to %p[%at] {nontemporal} : vector<2xf64>, vector<2xf64>
  return
}

// CHECK-LABEL: func @guarded(
// CHECK:         scf.if
// CHECK:           llvm.load
// MASKS:         llvm.intr.masked.gather
// LANES-COUNT-4: llvm.load %{{.*}} -> f32
// LANES-NOT:     gather
func.func @guarded(%p: !llvm.ptr, %at: index, %inside: i1, %many: vector<4xindex>) -> (f32, vector<4xf32>) {
  %v = opsmith.read %p[%at : index] if %inside : i1 -> f32
  %w = opsmith.read %p[%many : vector<4xindex>] -> vector<4xf32>
  return %v, %w : f32, vector<4xf32>
}

// CHECK-LABEL: func @prefetches_each_line(
// CHECK-COUNT-2: llvm.intr.prefetch
// CHECK-NOT:     llvm.intr.prefetch
// CHECK:         llvm.store
func.func @prefetches_each_line(%p: !llvm.ptr, %at: index, %far: index, %v: vector<32xf32>) {
  opsmith.write %v to %p[%at] ahead %far : vector<32xf32>
  return
}
