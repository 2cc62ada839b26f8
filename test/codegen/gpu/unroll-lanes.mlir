// RUN: opsmith-opt %s --opsmith-unroll-lanes --canonicalize | FileCheck %s

gpu.module @kernels {
  // Both reads come before a write, and the second lane may be idle.
  // CHECK-LABEL: gpu.func @spread(
  // CHECK:         %[[ACTIVE:.*]] = arith.cmpi sgt, %{{.*}}, %c1
  // CHECK:         %[[A:.*]] = opsmith.read
  // CHECK-NEXT:    %[[B:.*]] = opsmith.read
  // CHECK-NEXT:    opsmith.write %[[A]] to %{{[^ ]*}} : f32
  // CHECK-NEXT:    opsmith.write %[[B]] to %{{.*}} if %[[ACTIVE]]
  gpu.func @spread(%p: !llvm.ptr, %n: index, %s: index) kernel {
    opsmith.nest [%n] (%at = %s step [%s] bytes 4) attributes {unroll = #opsmith.unroll<lanes = 2>} {
      %v = read %p[%at : index] -> f32
      write %v to %p[%at] : f32
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @dense(
  // CHECK:         opsmith.read {{.*}} -> vector<2xf64>
  // CHECK-COUNT-2: arith.negf
  // CHECK:         opsmith.write {{.*}} : vector<2xf64>
  gpu.func @dense(%p: !llvm.ptr, %s: index) kernel {
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    opsmith.nest [%c2] (%at = %s step [%c8] bytes 8) attributes {unroll = #opsmith.unroll<lanes = 2, aligned = true>} {
      %v = read %p[%at : index] -> f64
      %w = arith.negf %v : f64
      write %w to %p[%at] : f64
    }
    gpu.return
  }
}
