// RUN: opsmith-opt %s --opsmith-order-axes --opsmith-parallelize --cse | FileCheck %s

// CHECK-LABEL: func @parallel(
// CHECK:         %[[PLAN:[^,]*]], %{{.*}} = opsmith.plan
// CHECK:         %[[THREADS:.*]] = opsmith.runtime "grain"(%{{.*}}, %[[PLAN]], %{{.*}})
// CHECK:         %[[COUNT:.*]] = arith.index_cast %[[THREADS]]
// CHECK:         omp.parallel num_threads(%[[COUNT]] : i32) {
// CHECK:           %[[SHARE:.*]] = opsmith.runtime "share"(%[[THREADS]])
// CHECK:           %[[SHARES:.*]] = opsmith.runtime "shares"(%[[THREADS]])
// CHECK:           thread_scratch
// CHECK:           opsmith.walk %[[PLAN]] share %[[SHARE]] of %[[SHARES]]
func.func @parallel(%n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  opsmith.nest [%n] () {
    %mine = thread_scratch
    nest [ordered %n] (%to = %c0 step [%n] bytes 4) {
      write %v to %mine[%to] : f32
    }
  }
  return
}

// CHECK-LABEL: func @ordered(
// CHECK-NOT:     omp.parallel
func.func @ordered(%p: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [ordered %n] (%to = %n step [%n] bytes 4) {
    write %v to %p[%to] : f32
  }
  return
}

// CHECK-LABEL: func @partly_ordered(
// CHECK:         opsmith.plan{{.*}}free = 2
// CHECK:         omp.parallel
func.func @partly_ordered(%p: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [ordered %n, %n] (%to = %n step [%n, %n] bytes 4) {
    write %v to %p[%to] : f32
  }
  return
}
