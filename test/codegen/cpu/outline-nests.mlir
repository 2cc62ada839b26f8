// RUN: opsmith-opt %s --opsmith-outline-nests | FileCheck %s

// Constants are cloned, so that a variant's steps stay known.
// CHECK-LABEL: func private @fill.nest(%{{.*}}: index, %{{.*}}: index, %{{.*}}: f32, %{{.*}}: !llvm.ptr)
// CHECK-NEXT:    %c4 = arith.constant 4
// CHECK-NEXT:    opsmith.nest
// CHECK-NEXT:      step [%c4]
// CHECK-LABEL: func @fill(
// CHECK:         opsmith.nest
// CHECK:           call @fill.nest(%{{.*}}, %row,
func.func @fill(%p: !llvm.ptr, %n: index, %v: f32) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%row = %n step [%n]) {
    nest [%n] (%to = %row step [%c4] bytes 4) {
      write %v to %p[%to] : f32
    }
  }
  return
}

// CHECK-LABEL: func @uses_frame(
// CHECK-NOT:     call
func.func @uses_frame(%n: index, %bad: i1) {
  opsmith.nest [%n] () {
    refuse_if %bad, internal "bad"() blame []
  }
  return
}
