// RUN: opsmith-opt %s --opsmith-derive-solver --cse | FileCheck %s

// The product is divided only after the `require` has shown that its other factor is positive.
// CHECK-LABEL: func @split.solve(
// CHECK:         scf.if
// CHECK:           opsmith.set_slot [[#K:]], %c2
// CHECK:         %k = opsmith.slot [[#K]]
// CHECK:         refuse_if %{{.*}}, value "k is {}"(%k) blame [1]
// CHECK:         %[[C:.*]] = arith.divui %[[GIVEN:.*]], %k
// CHECK:         refuse_if %{{.*}}, shape "dimension (c, k) of 'x' must be a multiple of {}, got {}"(%k, %[[GIVEN]]) blame [0, 1]
// CHECK:         %[[N:.*]], %[[OVERFLOW:.*]] = opsmith.checked add %[[C]], %c1
// CHECK:         refuse_if %[[OVERFLOW]], overflow "dimension c + 1 of 'y' overflows"
// CHECK:         refuse_if %{{.*}}, shape "dimension c + 1 of 'y' must not be negative, got {}"(%[[N]])
// CHECK:         opsmith.set_slot {{[0-9]+}}, %[[N]]
opsmith.def @split(%x: f32[(%c, %k)], %k: index = 2, %v: f32) -> (%y: f32[%c + 1])
    require %k > 0, "k is {k}" {
  map %y[%i] { yield %v : f32 }
}

// CHECK-LABEL: func @square.solve(
// CHECK:         refuse_if %{{.*}}, shape "dimension n of 'x' must be {}, got {}"(%n, %{{.*}}) blame [0]
opsmith.def @square(%x: inout f32[%n, %n]) {}
