// RUN: opsmith-opt %s | opsmith-opt | FileCheck %s

// The reader looks at this subscript while the module's region has no op yet.
// CHECK: def @restarted
// CHECK:   scatter add %y from 7
module {
  opsmith.def @restarted(%x: f32[%g, %c]) -> (%y: f32[(%g, %c)]) {
    loop (%i < %g) {
      scatter add %y from 7 over (%j < %c) {
        put %x[%i, %j] at [%i * %c + %j]
      }
    }
  }
  
}
