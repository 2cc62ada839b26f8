// RUN: opsmith-opt %s --opsmith-expand-halves=cpu=x86-64-v2 | FileCheck %s --implicit-check-not=arith.extf --implicit-check-not=arith.truncf
// RUN: opsmith-opt %s --opsmith-expand-halves=cpu=x86-64-v3 | FileCheck %s --check-prefix=F16C

// CHECK-LABEL: func @bf16(
// CHECK:         arith.shli %{{.*}} : vector<4xi32>
// CHECK:         arith.sitofp %{{.*}} : i8 to f32
func.func @bf16(%x: vector<4xbf16>, %i: i8) -> (vector<4xf32>, bf16) {
  %wide = arith.extf %x : vector<4xbf16> to vector<4xf32>
  %narrow = arith.sitofp %i : i8 to bf16
  return %wide, %narrow : vector<4xf32>, bf16
}

// CHECK-LABEL: func @f16(
// CHECK:         arith.trunci %{{.*}} : i32 to i16
// F16C-LABEL:  func @f16(
// F16C-NEXT:     arith.truncf
func.func @f16(%x: f32) -> f16 {
  %narrow = arith.truncf %x : f32 to f16
  return %narrow : f16
}
