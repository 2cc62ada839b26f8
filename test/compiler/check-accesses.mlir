// RUN: opsmith-opt %s --opsmith-check-accesses --canonicalize --cse | FileCheck %s

// CHECK-LABEL: def @shifted
// CHECK:         %[[LAST:.*]] = arith.subi %m, %c1
// CHECK:         %[[HIGH:.*]], %[[OVERFLOW:.*]] = checked add %k, %[[LAST]]
// CHECK:         refuse_if %[[OVERFLOW]], overflow "the index into dimension n of 'x' overflows"
// CHECK:         arith.cmpi slt, %k, %c0
// CHECK:         arith.cmpi sge, %[[HIGH]], %n
// CHECK:         refuse_if %{{.*}}, index "{{.*}} may run from {} to {}, but the size is {}{^} (check-accesses.mlir:{{[0-9]+}})"(%k, %[[HIGH]], %n) blame [0, 1, 2]
// CHECK-NEXT:    prepare
// CHECK-NEXT:    map
opsmith.def @shifted(%x: f32[%n], %k: index, %m: index) -> (%y: f32[%m]) {
  map %y[%i] {
    %v = load %x[%i + %k] : f32
    yield %v : f32
  }
}

// CHECK-LABEL: def @guarded
// CHECK:         refuse_if %{{.*}}, value "{{.*}} divides by a number that is not positive"
// CHECK-NOT:     refuse_if
// CHECK:         prepare
opsmith.def @guarded(%x: f32[%n], %k: index) -> (%y: f32[%n]) {
  map %y[%i] {
    %whole = load %x[%i] : f32
    %v = load %x[%i floordiv %k] else %whole : f32
    yield %v : f32
  }
}

// CHECK-LABEL: def @ranges
// CHECK:         refuse_if %{{.*}}, shape "the range k must not be negative, got {}"(%k)
// CHECK:         scf.if
// CHECK:           refuse_if %{{.*}}, overflow "the number of iterations overflows"
opsmith.def @ranges(%y: inout f32[%n], %k: index, %v: f32) {
  scatter add %y over (%i < %n, %j < %k) { put %v at [%i] : f32 }
}
