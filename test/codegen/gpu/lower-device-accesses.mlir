// RUN: opsmith-opt %s --opsmith-lower-device-accesses | FileCheck %s

// CHECK:       llvm.addrspacecast %{{.*}} to !llvm.ptr<1>
// CHECK:       %[[Z:.*]] = llvm.load %{{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xf32>
// CHECK-NEXT:  vector.shuffle %[[Z]], %[[Z]] [0, 2]
// CHECK-NEXT:  vector.shuffle %[[Z]], %[[Z]] [1, 3]
// CHECK:       scf.if
// CHECK:         llvm.store %{{.*}} {alignment = 2 : i64} : i16, !llvm.ptr<3>
// CHECK:       llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<64 x i8>
gpu.module @kernels {
  gpu.func @f(%p: !llvm.ptr, %at: index, %inside: i1, %v: i16) kernel {
    %z:2 = opsmith.read %p[%at : index] -> vector<2xf32>, vector<2xf32>
    %tile = opsmith.buffer shared 64
    opsmith.write %v to %tile[%at] if %inside : i1 : i16
    gpu.return
  }
}
