// Ops that the compiler has never seen get an empty path, threads and vectors.
// RUN: opsmith compile %project/examples/tutorial.mlir --dtypes f32 --cpu x86-64-v4 --stop-after vectors | FileCheck %s

// CHECK-LABEL: func private @pad.u32.nest(
// CHECK:         read {{.*}} -> vector<16xi32>
// CHECK:         write {{.*}} {nontemporal} : vector<16xi32>
// CHECK-LABEL: func @pad.u32(
// CHECK:         scf.if
// CHECK:           opsmith.prepare
// CHECK:           omp.parallel

// CHECK-LABEL: func private @tril.u32.nest(
// CHECK:         read {{.*}} -> vector<16xi32>
// CHECK:         write {{.*}} {nontemporal} : vector<16xi32>
// CHECK-LABEL: func @tril.u32(
// CHECK:         scf.if
// CHECK:           opsmith.prepare
// CHECK:           omp.parallel
