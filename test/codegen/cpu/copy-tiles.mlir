// DEFINE: %{before} = --opsmith-choose-variants=cpu=x86-64-v3 --opsmith-order-axes
// RUN: opsmith-opt %s %{before} --opsmith-copy-tiles=cpu=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,DEFINES
// RUN: opsmith-opt %s %{before} --opsmith-copy-tiles='cpu=x86-64-v3 imports' | FileCheck %s --implicit-check-not=shuffle

// CHECK-LABEL: func @negate(
// CHECK-SAME:      %[[X:[^:]*]]: !llvm.ptr, %{{.*}}: !llvm.ptr
// CHECK:         scf.if
// CHECK:           call @tile_copy.4(
// CHECK-NOT:     call
// CHECK:         %[[BASE:.*]] = arith.select %{{.*}}, %{{.*}}, %[[X]] : !llvm.ptr
// CHECK:         nest
// CHECK-NEXT:      %to =
// CHECK:           read %[[BASE]][%from : index]
func.func @negate(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4 likely 1, %from = %n step [%n] bytes 4 likely 1) {
    %v = read %x[%from : index] -> f32
    %negated = arith.negf %v : f32
    write %negated to %y[%to] : f32
  }
  return
}

// A move may also be copied straight into its output.
// CHECK-LABEL: func @move(
// CHECK-COUNT-2: call @tile_copy.4(
func.func @move(%x: !llvm.ptr, %y: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4 likely 1, %from = %n step [%n] bytes 4 likely 1) {
    %v = read %x[%from : index] -> i32
    write %v to %y[%to] : i32
  }
  return
}

// CHECK-LABEL: func @guarded(
// CHECK-NOT:     call
func.func @guarded(%x: !llvm.ptr, %y: !llvm.ptr, %n: index, %inside: i1) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4 likely 1, %from = %n step [%n] bytes 4 likely 1) {
    %v = read %x[%from : index] if %inside : i1 -> i32
    write %v to %y[%to] : i32
  }
  return
}

// All the inner nests that read a row find it in the buffer.
// CHECK-LABEL: func @centre(
// CHECK-SAME:      %[[X:[^:]*]]: !llvm.ptr, %{{.*}}: !llvm.ptr
// CHECK:           call @tile_copy.4(
// CHECK:         %[[BASE:.*]] = arith.select %{{.*}}, %{{.*}}, %[[X]] : !llvm.ptr
// CHECK:           fold
// CHECK-COUNT-2:     read %[[BASE]][
func.func @centre(%x: !llvm.ptr, %y: !llvm.ptr, %n: index, %least: f32) {
  opsmith.nest [%n] (%y_row = %n step [%n] bytes 4 likely 1, %x_row = %n step [%n] bytes 4 likely 1) {
    %peak = fold %least : f32 {
      nest [%n] (%from = %x_row step [%n] bytes 4 likely 1) {
        %v = read %x[%from : index] -> f32
        take %v : f32
      }
    } combine {
    ^bb0(%a: f32, %b: f32):
      %greater = arith.maximumf %a, %b : f32
      yield %greater : f32
    }
    nest [%n] (%to = %y_row step [%n] bytes 4 likely 1, %from = %x_row step [%n] bytes 4 likely 1) {
      %v = read %x[%from : index] -> f32
      %centred = arith.subf %v, %peak : f32
      write %centred to %y[%to] : f32
    }
  }
  return
}

// CHECK-LABEL: func private @tile_copy.4(
// DEFINES:       vector.shuffle %{{.*}} [0, 8, 1, 9, 4, 12, 5, 13]
// DEFINES:       opsmith.write {{.*}} {nontemporal} : vector<8xi32>
