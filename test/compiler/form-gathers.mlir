// RUN: opsmith-opt %s --opsmith-check-accesses=notes-reach --opsmith-form-nests=gathers --canonicalize | FileCheck %s

// The host notes how far the indices reach, and inverts the subscript. Each element of the target
// sums its own values, in a buffer.
// CHECK-LABEL: func @overlap_add(
// CHECK:         runtime "reach"
// CHECK:         "on a GPU, inverting the index into dimension n of 'y' overflows"
// CHECK:         opsmith.prepare
// CHECK:         nest [%n] (
// CHECK:           %[[SUM:.*]] = buffer 4
// CHECK:           scf.for
// CHECK:             read %x_data
// CHECK:             write %{{.*}} to %[[SUM]]
// CHECK:           %[[TOTAL:.*]] = read %[[SUM]]
// CHECK-NEXT:      write %[[TOTAL]] to %y_data
opsmith.def @overlap_add(%x: f32[%k, %m], %hop: index, %y: inout f32[%n]) {
  scatter add %y over (%i < %k, %j < %m) {
    %v = load %x[%i, %j] : f32
    put %v at [%i * %hop + %j] else skip : f32
  }
}
