// RUN: opsmith-opt %s --opsmith-instantiate=dtypes=i32,f32,f16 | FileCheck %s --implicit-check-not=opsmith.def
// RUN: not opsmith-opt %s --opsmith-instantiate=dtypes=f33 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: 'f33' is not a dtype

// CHECK: opsmith.def @move.u32(%x: ui32[%n])
// CHECK: opsmith.def @move.u16(%x: ui16[%n])
opsmith.def @move<T: any>(%x: T[%n]) -> (%y: T[%n]) {
  map %y[%i] {
    %v = load %x[%i + 1] else 0 : T
    yield %v : T
  }
}

// One has other bits in each dtype, but a sign changes nothing.
// CHECK: opsmith.def @one.u32
// CHECK: opsmith.def @one.f16
// CHECK: opsmith.def @one.f32
opsmith.def @one<T: any>(%x: T[%n]) -> (%y: T[%n]) {
  map %y[%i] {
    %v = load %x[%i + 1] else 1 : T
    yield %v : T
  }
}

// A half's scalar has to be rounded.
// CHECK: opsmith.def @fill.u32
// CHECK: opsmith.def @fill.f16
opsmith.def @fill<T: any>(%x: inout T[], %v: T) {
  map %x[] { yield %v : T }
}

// CHECK: opsmith.def @plain.only
opsmith.def @plain(%x: inout f64[]) {}
