// RUN: opsmith-opt %s --opsmith-expand-functions="fuses rounds" --cse | FileCheck %s
// RUN: opsmith-opt %s --opsmith-expand-functions | FileCheck %s --check-prefix=PLAIN

// The sine and the cosine of one angle share the rare path, which visits the huge lanes.
// CHECK-LABEL: func @rotate(
// CHECK:         %[[ANY:.*]] = vector.reduction <or>
// CHECK:         %[[RARE:.*]] = llvm.intr.expect %[[ANY]], %false
// CHECK:         scf.if %[[RARE]]
// CHECK:           scf.for
// CHECK:             scf.if
// CHECK:               arith.mului_extended
// CHECK-NOT:     scf.if
// CHECK:         return
func.func @rotate(%x: vector<8xf32>) -> (vector<8xf32>, vector<8xf32>) {
  %sin = opsmith.deferred "sin"(%x) : vector<8xf32>
  %cos = opsmith.deferred "cos"(%x) : vector<8xf32>
  return %sin, %cos : vector<8xf32>, vector<8xf32>
}

// CHECK-LABEL: func @floor(
// CHECK:         math.floor
// PLAIN-LABEL: func @floor(
// PLAIN-NOT:     math.floor
// PLAIN:         return
func.func @floor(%x: f64) -> f64 {
  %y = opsmith.deferred "floor"(%x) : f64
  return %y : f64
}

// CHECK-LABEL: func @divide(
// CHECK:         arith.divf %{{.*}} : vector<8xf64>
// CHECK:         arith.divsi %{{.*}}, %cst
func.func @divide(%x: vector<8xi32>, %y: vector<8xi32>) -> vector<8xi32> {
  %seven = arith.constant dense<7> : vector<8xi32>
  %a = arith.divsi %x, %y : vector<8xi32>
  %b = arith.divsi %a, %seven : vector<8xi32>
  return %b : vector<8xi32>
}
