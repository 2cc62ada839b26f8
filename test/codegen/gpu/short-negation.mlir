// ptxas drops the wrap of a 16-bit `neg` or `abs` whose result is widened, so the PTX has none.
// RUN: opsmith compile %s --emit ptx -o %t.ptx
// RUN: FileCheck %s --implicit-check-not=neg.s16 --implicit-check-not=abs.s16 < %t.ptx
// RUN: %if toolkit %{ ptxas %t.ptx --gpu-name sm_80 -o /dev/null %}

// CHECK-DAG: cvt.s32.s16 wide, %rs{{[0-9]+}}; neg.s32 wide, wide; cvt.s16.s32 %rs{{[0-9]+}}, wide;
// CHECK-DAG: cvt.s32.s16 wide, %rs{{[0-9]+}}; abs.s32 wide, wide; cvt.s16.s32 %rs{{[0-9]+}}, wide;
opsmith.def @f<T: [i8, i16]>(%x: T[%n]) -> (%negated: i32[%n], %size: i32[%n]) {
  map %negated[%i], %size[%i] {
    %v = load %x[%i] : T
    %a = neg %v : T
    %b = abs %v : T
    %wide_a = cast %a : T to i32
    %wide_b = cast %b : T to i32
    yield %wide_a, %wide_b : i32, i32
  }
}
