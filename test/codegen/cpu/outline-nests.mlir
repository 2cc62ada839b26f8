// RUN: opsmith-opt %s --opsmith-outline-nests | FileCheck %s

// An inner nest in vectors has its own function. Constants are cloned, so that its steps stay known.
// CHECK-LABEL: func private @fill.nest(%{{.*}}: index, %{{.*}}: index, %{{.*}}: f32, %{{.*}}: !llvm.ptr)
// CHECK-NEXT:    %c4 = arith.constant 4
// CHECK-NEXT:    opsmith.nest
// CHECK-NEXT:      step [%c4]
// CHECK:       func private @[[OUTER:fill.nest[^(]+]](
// CHECK:         opsmith.nest
// CHECK:           call_indirect %{{.*}}(%{{.*}}, %row,
// CHECK:       func @fill(
// CHECK:         %[[INNER:.*]] = {{.*}}constant @fill.nest :
// CHECK:         call @[[OUTER]]({{.*}}%[[INNER]]
func.func @fill(%p: !llvm.ptr, %n: index, %v: f32) {
  %c4 = arith.constant 4 : index
  opsmith.nest [%n] (%row = %n step [%n]) {
    nest [%n] (%to = %row step [%c4] bytes 4) attributes {lanes = 4} {
      write %v to %p[%to] : f32
    }
  }
  return
}

// A scalar loop stays in the nest around it, and so costs no call.
// CHECK-LABEL: func private @scalar.nest(
// CHECK-NOT:     call
// CHECK:           write
// CHECK-LABEL: func @scalar(
// CHECK-NEXT:    call @scalar.nest(
func.func @scalar(%p: !llvm.ptr, %n: index, %v: f32) {
  opsmith.nest [%n] (%row = %n step [%n]) {
    nest [%n] (%to = %row step [%n] bytes 4) {
      write %v to %p[%to] : f32
    }
  }
  return
}

// Two nests that are the same share a function, which their team takes as an argument.
// CHECK-LABEL: func private @twice.nest(
// CHECK-NOT:   func private @twice.nest
// CHECK-LABEL: func private @twice.team(
// CHECK-COUNT-2: call_indirect
// CHECK-LABEL: func @twice(
// CHECK:         omp.parallel {
// CHECK-COUNT-2:   constant @twice.nest :
// CHECK-NEXT:      call @twice.team(
func.func @twice(%p: !llvm.ptr, %q: !llvm.ptr, %n: index, %v: f32) {
  omp.parallel {
    opsmith.nest [%n] (%to = %n step [%n] bytes 4) {
      write %v to %p[%to] : f32
    }
    opsmith.nest [%n] (%to = %n step [%n] bytes 4) {
      write %v to %q[%to] : f32
    }
    omp.terminator
  }
  return
}

// CHECK-LABEL: func @may_refuse(
// CHECK-NOT:     call
func.func @may_refuse(%n: index, %bad: i1) {
  opsmith.nest [%n] () {
    refuse_if %bad, internal "bad"() blame []
  }
  return
}
