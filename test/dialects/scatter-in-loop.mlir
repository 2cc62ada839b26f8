// RUN: opsmith-opt %s | opsmith-opt | FileCheck %s

// In the printed form, the subscript uses an axis of an explicit loop that is not yet built.
// CHECK: iterate (%i < %g)
// CHECK:   scatter add %y from 7
// CHECK:     put %{{.*}} at [%i * %c + %j]
opsmith.def @restarted(%x: f32[%g, %c]) -> (%y: f32[(%g, %c)]) {
  loop (%i < %g) {
    scatter add %y from 7 over (%j < %c) {
      put %x[%i, %j] at [%i * %c + %j]
    }
  }
}

