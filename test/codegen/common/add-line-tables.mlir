// RUN: opsmith-opt %s --opsmith-add-line-tables --mlir-print-debuginfo | mlir-translate --mlir-to-llvmir | FileCheck %s

// An op from a helper's file gets a scope in that file.
// CHECK:     define i32 @f(i32 %0) !dbg ![[FUNCTION:[0-9]+]]
// CHECK:       mul {{.*}} !dbg ![[HELPER:[0-9]+]]
// CHECK:       ret {{.*}} !dbg ![[OWN:[0-9]+]]
// CHECK-DAG: ![[FUNCTION]] = distinct !DISubprogram(name: "f"
// CHECK-DAG: ![[OWN]] = !DILocation(line: 4, {{.*}}scope: ![[FUNCTION]])
// CHECK-DAG: ![[HELPER]] = !DILocation(line: 9, {{.*}}scope: ![[BLOCK:[0-9]+]])
// CHECK-DAG: ![[BLOCK]] = distinct !DILexicalBlockFile(scope: ![[FUNCTION]], file: ![[FILE:[0-9]+]]
// CHECK-DAG: ![[FILE]] = !DIFile(filename: "helpers.py", directory: "/ops")
llvm.func @f(%x: i32) -> i32 {
  %square = llvm.mul %x, %x : i32 loc("/ops/helpers.py":9:1)
  llvm.return %square : i32 loc("/ops/blur.py":4:1)
} loc("/ops/blur.py":3:1)
