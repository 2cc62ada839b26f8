// RUN: opsmith-opt %s %to-loops --opsmith-screen-checks | FileCheck %s --check-prefix=CPU
// RUN: opsmith-opt %s %to-loops --opsmith-await-checks --opsmith-kernel-limits | FileCheck %s --check-prefix=GPU

// CPU:      loop parallel(%i < %k) attributes {idempotent} {
// CPU:        write %{{.*}} to %[[FLAG:.*]][%{{.*}}] if
// CPU:      read %[[FLAG]]
// CPU:      scf.if
// CPU-NEXT:   loop sequential(%i < %k) {
// CPU:          fail_if

// A loaded index may be anything, so the kernels need 64 bits.
// GPU:      arith.constant 9223372036854775807
// GPU:      runtime "reach"
// GPU:      prepare
// GPU:      runtime "lower_flag"
// GPU:        loop parallel(%i < %k) attributes {idempotent} {
// GPU:        runtime "await_flag"
// GPU:        refuse_if %{{.*}}, index "{{.*}} is out of range for a size of {}; it comes from 'ids'{^} (checks.mlir:24)"(%n)
// GPU-NOT:  fail_if
opsmith.def @lookup(%x: f32[%n], %ids: i32[%k]) -> (%y: f32[%k]) {
  map %y[%i] {
    %id = load %ids[%i] : i32
    %row = cast %id : i32 to index
    %v = load %x[%row] : f32
    yield %v : f32
  }
}
