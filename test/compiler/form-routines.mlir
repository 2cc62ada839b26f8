// RUN: opsmith-opt %s --opsmith-zero-size-paths %to-loops --opsmith-form-nests=lapack=libmine.so | FileCheck %s
// RUN: opsmith-opt %s --opsmith-drop-routines | FileCheck %s --check-prefix=GPU

// Sizes are checked, and the routine is planned, before the first statement writes.
// CHECK-LABEL: func @factor(
// CHECK:         "n is {}, which does not fit the int32 of dpotrf_"
// CHECK:         opsmith.prepare
// CHECK:         runtime "plan_routine"
// CHECK:         nest [ordered %{{[0-9]+}}]
// CHECK:           refuse_if %{{.*}}, check "a zero{#}{^} (form-routines.mlir:25)"
// CHECK:         runtime "run_routine"
// CHECK:       "libmine.so\00"

// Fortran gets four pointers, and the length of the text.
// CHECK-LABEL: func private @routine.invoke(
// CHECK:         llvm.call %{{.*}} : !llvm.ptr, (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
// CHECK-LABEL: func private @routine.copy8(
// CHECK:         nest [pack

// GPU-NOT: @factor
opsmith.def @factor(%a: inout f64[%n, %n]) {
  for (%i < %n) {
    %v = load %a[%i, %i] : f64
    %is_set = cast %v : f64 to i1
    check %is_set, value "a zero"
  }
  extern "dpotrf_" ("L", %n, inout %a, leading) from lapack
}
