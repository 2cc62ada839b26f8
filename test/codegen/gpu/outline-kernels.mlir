// RUN: opsmith-opt %s --opsmith-plan-kernels --opsmith-outline-kernels | FileCheck %s

// CHECK-LABEL: func @wrap(
// CHECK-SAME:      %[[P:[^:]*]]: !llvm.ptr, %[[N:[^:]*]]: index, %[[K:[^:]*]]: index
// CHECK:         runtime "divisor"(%{{.*}}, %[[K]])
// CHECK:         %[[PLAN:[^,]*]], {{.*}} = opsmith.plan[%[[N]]]
// CHECK:         launch "opsmith_wrap_0" %[[PLAN]], %{{.*}} bases[%[[P]], %{{.*}}]
// CHECK:       gpu.func @opsmith_wrap_0_flat(%{{.*}} {llvm.dereferenceable = {{.*}}}) kernel
// CHECK:         opsmith.grid
// CHECK-NEXT:    ^bb0(%{{.*}}: index, %[[I:.*]]: index)
// CHECK-NEXT:      divide %[[I]] by slot
// CHECK-NOT:       arith.remui
func.func @wrap(%p: !llvm.ptr, %n: index, %k: index) {
  opsmith.nest [%n] (%to = %n step [%n] bytes 4, %i = %n step [%n]) {
    %from = arith.remui %i, %k : index
    %v = read %p[%from : index] -> f32
    write %v to %p[%to] : f32
  }
  return
}
