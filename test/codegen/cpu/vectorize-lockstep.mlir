// RUN: opsmith-opt %s --opsmith-vectorize-lockstep=cpu=x86-64-v3 --cse | FileCheck %s

// The inner loop stays a loop. The second segment moves back if fewer than 16 iterations are left.
// CHECK-LABEL: func @same_length(
// CHECK-SAME:    %[[K:arg3]]: index
// CHECK:         scf.while
// CHECK:           opsmith.fold %{{.*}} : vector<16xf32> {
// CHECK-NEXT:        nest [%[[K]]]
// CHECK:               %[[LOW:.*]] = read %{{.*}} : index] -> vector<8xf32>
// CHECK:               %[[HIGH:.*]] = read %{{.*}} : index] -> vector<8xf32>
// CHECK-NEXT:          %[[ALL:.*]] = vector.shuffle %[[LOW]], %[[HIGH]]
// CHECK-NEXT:          take %[[ALL]] : vector<16xf32>
// CHECK-COUNT-2:   opsmith.write {{.*}} : vector<8xf32>
func.func @same_length(%x: !llvm.ptr, %y: !llvm.ptr, %n: index, %k: index, %row: index) {
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4, %from = %n step [%c4] bytes 4)
      attributes {lanes = 16, role = #opsmith.role<lockstep>} {
    %sum = fold %zero : f32 {
      nest [%k] (%at = %from step [%row] bytes 4) {
        %v = read %x[%at : index] -> f32
        take %v : f32
      }
    } combine {
    ^bb0(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      yield %both : f32
    }
    write %sum to %y[%to] : f32
  }
  return
}

// The loop runs until the last lane is done. The others read nothing, and add the identity.
// CHECK-LABEL: func @own_length(
// CHECK:         %[[MOST:.*]] = vector.reduction <maxsi>, %[[LENGTHS:.*]] : vector<8xi64>
// CHECK-NEXT:    %[[COUNT:.*]] = arith.index_cast %[[MOST]]
// CHECK:         nest [%[[COUNT]]]
// CHECK:           %[[ACTIVE:.*]] = arith.cmpi slt, %{{.*}}, %[[LENGTHS]]
// CHECK-COUNT-2:   read %{{.*}} if %{{.*}} : vector<4xi1>
// CHECK:           %[[TERMS:.*]] = arith.select %[[ACTIVE]]
// CHECK-NEXT:      take %[[TERMS]]
func.func @own_length(%lengths: !llvm.ptr, %x: !llvm.ptr, %y: !llvm.ptr, %n: index, %row: index) {
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  opsmith.nest [%n] (%to = %n step [%c4] bytes 4, %from = %n step [%c4] bytes 4)
      attributes {lanes = 8, role = #opsmith.role<lockstep>} {
    %length = read %lengths[%from : index] -> i32
    %k = arith.index_cast %length : i32 to index
    %sum = fold %zero : f32 {
      nest [%k] (%at = %from step [%row] bytes 4) {
        %v = read %x[%at : index] -> f32
        take %v : f32
      }
    } combine {
    ^bb0(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      yield %both : f32
    }
    write %sum to %y[%to] : f32
  }
  return
}

// `opsmith-vectorize` takes a nest that has no role.
// CHECK-LABEL: func @no_role(
// CHECK:         attributes {lanes = 8 : i64}
// CHECK-NOT:     vector
func.func @no_role(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%at = %n step [%c4] bytes 4) attributes {lanes = 8} {
    %v = read %x[%at : index] -> f32
    write %v to %y[%at] : f32
  }
  return
}
