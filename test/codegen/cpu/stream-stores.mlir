// RUN: opsmith-opt %s --opsmith-order-axes --opsmith-stream-stores | FileCheck %s

// CHECK-LABEL: func @fill(
// CHECK-SAME:      %[[OUT:[^:]*]]: !llvm.ptr
// CHECK:         %[[BUFFER:.*]] = llvm.alloca {{.*}} {alignment = 64 : i64}
// CHECK:         %[[STREAMS:.*]] = opsmith.runtime "streams"
// CHECK:         %[[LARGE:.*]] = arith.cmpi ne, %[[STREAMS]]
// CHECK:         opsmith.walk
// CHECK:           %[[BASE:.*]] = arith.select %[[BUFFERED:.*]], %[[BUFFER]], %[[OUT]]
// CHECK:           nest
// CHECK:             write %{{.*}} to %[[BASE]][%to] streaming
// CHECK:           scf.if %[[BUFFERED]]
// CHECK:             %[[LINE:.*]] = opsmith.read %[[BUFFER]]
// CHECK:             opsmith.write %[[LINE]] to %{{.*}}[%{{.*}}] {nontemporal} : vector<8xi64>
// CHECK:         scf.if %[[LARGE]]
// CHECK:           llvm.fence
func.func @fill(%out: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [%n, %n] (%to = %n step [%n, %n] bytes 4) {
    write %v to %out[%to] : f32
  }
  return
}

// Its lines are in the cache already.
// CHECK-LABEL: func @in_place(
// CHECK-NOT:     {{streaming|nontemporal}}
func.func @in_place(%out: !llvm.ptr, %n: index) {
  opsmith.nest [%n] (%at = %n step [%n] bytes 4) {
    %v = read %out[%at : index] -> f32
    %negated = arith.negf %v : f32
    write %negated to %out[%at] : f32
  }
  return
}
