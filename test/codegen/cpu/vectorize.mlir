// RUN: opsmith-opt %s --opsmith-vectorize=cpu=x86-64-v4 --cse | FileCheck %s --check-prefixes=CHECK,MASKS
// RUN: opsmith-opt %s --opsmith-vectorize=cpu=x86-64-v3 --cse | FileCheck %s --check-prefixes=CHECK,OVERLAP

// A move of half a cache line takes two vectors at a time, and then perhaps one more.
// CHECK-LABEL: func @strided(
// MASKS:         scf.for %{{.*}} step %c16
// MASKS:           read %{{.*}} : index] {step = 2 : i64} -> vector<16xf32>
// MASKS:         scf.if
// MASKS:           read %{{.*}} : index] {step = 2 : i64} -> vector<8xf32>
// MASKS:         scf.if
// MASKS:           %[[ACTIVE:.*]] = arith.cmpi ugt, %{{.*}} : vector<8xi32>
// MASKS:           read %{{.*}} if %[[ACTIVE]]
// MASKS:           write %{{.*}} if %[[ACTIVE]]

// The last vector is read before the loop, and written after it.
// OVERLAP:       %[[LAST:.*]] = opsmith.read %{{.*}} {step = 2 : i64} -> vector<8xf32>
// OVERLAP:       scf.for %{{.*}} step %c16
// OVERLAP:         write {{.*}} : vector<16xf32>
// OVERLAP:       scf.if
// OVERLAP:         write {{.*}} : vector<8xf32>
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
// CHECK:         write {{.*}}] {nontemporal} : vector<8xf32>
// CHECK:         } else {
// CHECK:         write %{{.*}}] ahead %{{.*}} : vector<8xf32>
func.func @streams(%y: !llvm.ptr, %n: index, %v: f32, %large: i1) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4) attributes {lanes = 8} {
    write %v to %y[%to] ahead %n streaming %large : f32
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

// CHECK-LABEL: func @raises_flag(
// CHECK:         %[[ANY:.*]] = vector.reduction <or>
// CHECK:         write %{{.*}} if %[[ANY]] : i1 : i64
func.func @raises_flag(%x: !llvm.ptr, %flag: !llvm.ptr, %n: index, %limit: i64) {
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i64
  opsmith.nest [%n] (%from = %n step [%c8] bytes 8) attributes {lanes = 4} {
    %v = read %x[%from : index] -> i64
    %bad = arith.cmpi uge, %v, %limit : i64
    write %one to %flag[%n] if %bad : i1 : i64
  }
  return
}

// CHECK-LABEL: func @shares_an_index(
// CHECK:         read %{{.*}} if %{{.*}} -> i64
// CHECK:         scf.for
// CHECK-NOT:       -> i64
// CHECK:           read %{{.*}} : index] -> vector<8xf32>
func.func @shares_an_index(%ids: !llvm.ptr, %x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4, %at = %n step [%c0] bytes 8) attributes {lanes = 8} {
    %id = read %ids[%at : index] -> i64
    %row = arith.index_cast %id : i64 to index
    %from = arith.addi %row, %to : index
    %v = read %x[%from : index] -> f32
    write %v to %y[%to] : f32
  }
  return
}

// A row asks for the next one's place in the table. The last row has no next index to load.
// CHECK-LABEL: func @rows_of_a_table(
// CHECK:         read %[[IDS:arg[0-9]+]][%[[AT:[^ ]*]] : index] if
// CHECK:         %[[STEP:.*]] = arith.select %{{.*}}, %c0{{.*}}, %c8
// CHECK:         %[[NEXT:.*]] = arith.addi %[[AT]], %[[STEP]]
// CHECK:         read %[[IDS]][%[[NEXT]] : index] if
// CHECK:         read %{{.*}} ahead %{{.*}} -> vector<8xf32>
func.func @rows_of_a_table(%ids: !llvm.ptr, %table: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  opsmith.nest [%n, %n] (%to = %n step [%n, %c4] bytes 4, %at = %n step [%c8, %c0] bytes 8,
                         %column = %n step [%c0, %c4] bytes 4) attributes {lanes = 8} {
    %id = read %ids[%at : index] -> i64
    %row = arith.index_cast %id : i64 to index
    %start = arith.muli %row, %n : index
    %from = arith.addi %column, %start : index
    %v = read %table[%from : index] -> f32
    write %v to %y[%to] : f32
  }
  return
}
