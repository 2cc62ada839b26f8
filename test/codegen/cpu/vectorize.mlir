// RUN: opsmith-opt %s --opsmith-vectorize=cpu=x86-64-v4 --cse | FileCheck %s --check-prefixes=CHECK,MASKS
// RUN: opsmith-opt %s --opsmith-vectorize=cpu=x86-64-v3 --cse | FileCheck %s --check-prefixes=CHECK,OVERLAP

// CHECK-LABEL: func @strided(
// MASKS:         scf.for %{{.*}} step %c8
// MASKS:           read %{{.*}} : index] {step = 2 : i64} -> vector<8xf32>
// MASKS:         scf.if
// MASKS:           %[[ACTIVE:.*]] = arith.cmpi ugt, %{{.*}} : vector<8xi32>
// MASKS:           read %{{.*}} if %[[ACTIVE]]
// MASKS:           write %{{.*}} if %[[ACTIVE]]

// The last vector is read before the loop, and written after it.
// OVERLAP:       %[[LAST:.*]] = opsmith.read %{{.*}} {step = 2 : i64} -> vector<8xf32>
// OVERLAP:       scf.for %{{.*}} step %c8
// OVERLAP:         write
// OVERLAP-NEXT:  }
// OVERLAP-NEXT:  write %[[LAST]]
// OVERLAP:       } else {
// OVERLAP-COUNT-2: read {{.*}} -> vector<4xf32>
// OVERLAP:       opsmith.nest
func.func @strided(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4, %from = %n step [%c8] bytes 4) attributes {lanes = 8} {
    %v = read %x[%from : index] -> f32
    write %v to %y[%to] : f32
  }
  return
}

// CHECK-LABEL: func @gather_and_broadcast(
// CHECK:         %[[ONE:.*]] = opsmith.read %{{.*}} : index] -> f32
// CHECK:         %[[MANY:.*]] = opsmith.read %{{.*}} : vector<4xindex>] -> vector<4xf32>
// CHECK:         %[[SPLAT:.*]] = vector.broadcast %[[ONE]]
// CHECK:         arith.addf %[[SPLAT]], %[[MANY]]
func.func @gather_and_broadcast(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4, %from = %n step [%n] bytes 4) attributes {lanes = 4} {
    %one = read %x[%n : index] -> f32
    %many = read %x[%from : index] -> f32
    %sum = arith.addf %one, %many : f32
    write %sum to %y[%to] : f32
  }
  return
}

// CHECK-LABEL: func @streams(
// CHECK:         llvm.ptrtoint
// CHECK:         write {{.*}} {nontemporal} : vector<8xf32>
// CHECK:         } else {
// CHECK:         write %{{.*}}] {prefetches} : vector<8xf32>
func.func @streams(%y: !llvm.ptr, %n: index, %v: f32, %large: i1) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4) attributes {lanes = 8} {
    write %v to %y[%to] streaming %large : f32
  }
  return
}

// CHECK-LABEL: func @updates(
// CHECK-NOT:     xi1>
func.func @updates(%y: !llvm.ptr, %n: index) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%at = %n step [%c4] bytes 4) attributes {lanes = 8} {
    %v = read %y[%at : index] -> f32
    %negated = arith.negf %v : f32
    write %negated to %y[%at] : f32
  }
  return
}
