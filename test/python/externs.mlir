opsmith.def @multiply(%a: f64[broadcast *%batch, %m, %n], %x: f64[broadcast *%batch, %n], %alpha: f64 = 1)
    -> (%y: f64[*%batch, %m]) {
  extern "multiply" (%m, %n, %alpha : f64, in %a, leading, in %x, out %y)
      -> status value "x starts {below} 0"
}

opsmith.def @multiply_in_turn(%a: f64[%b, %m, %n], %x: f64[%n]) -> (%y: f64[%b, %m]) {
  extern "multiply" (%m, %n, 1 : f64, in %a rank 2, leading, in %x, out %y rank 1) serial
}

opsmith.def @multiply_with_own_threads(%a: f64[*%batch, %m, %n], %x: f64[%n]) -> (%y: f64[*%batch, %m]) {
  extern "multiply" (%m, %n, 1 : f64, in %a, leading, in %x, out %y) threaded
}

opsmith.def @multiply_over_sevens(%a: f64[%b, 2, %m, %n], %x: f64[%n]) -> (%y: f64[%b, 2, %m]) {
  map %y[%p, %q, %i] {
    %seven = constant 7 : f64
    yield %seven : f64
  }
  call @multiply(%a, %x, alpha = 2) -> (%y)
}

opsmith.def @mismatched(%a: f64[%b, %m, %n], %x: f64[%n], %c: index) -> (%y: f64[%c, %m]) {
  extern "multiply" (%m, %n, 1 : f64, in %a rank 2, leading, in %x, out %y rank 1)
}

opsmith.def @number_in_place(%x: inout i16[*%batch, %p, %q, %r]) {
  extern "number" (-3 : i8, %p * %q * %r, inout %x) integer i64 column_major
}

opsmith.def @number_resized(%x: i16[*%batch, %m], %n: index) -> (%y: i16[*%batch, %n]) {
  extern "number" (%m as i8, max(%m, %n) as i64, in %x into %y)
}

opsmith.def @inspect(%wanted: index, %least: index = 0) -> (%seen: i64[3]) {
  extern "inspect_" ("yes" if %least > 0 else "no ", %wanted, workspace f32[%least], length, out %seen)
      fortran integer i64
}

opsmith.def @take_numbers(%n: index) -> (%y: i64[%n]) {
  extern "take_" (5, out %y rank 0) fortran
}

opsmith.def @cbrt<T: [f32, f64]>(%x: T[*%shape], %scale: T = 8) -> (%y: T[]) {
  extern T [f32 "cbrtf", f64 "cbrt"] (%scale : T) -> out %y from "libm.so.6"
}

opsmith.def @no_routine(%x: inout f32[%n]) {
  extern "absent" (inout %x) from "libm.so.6"
}

opsmith.def @no_library(%x: inout f32[%n]) {
  map %x[%i] {
    %zero = constant 0 : f32
    yield %zero : f32
  }
  extern "absent" (inout %x) from "lib absent; $HOME.so"
}

opsmith.def @only_fail(%x: f64[%n]) {
  %a = temp f64[1, %n]
  %unused = temp f64[1]
  call @eye(1, %n : index) -> (%a)
  call @multiply(%a, %x) -> (%unused)
}

opsmith.def @multiply_unless_short(%a: f64[%m, %n], %x: f64[%n], %least: index) -> (%y: f64[%m]) {
  extern "multiply" (%m, %n, 1 : f64, in %a, leading, in %x, out %y) skip if %n < %least
}

opsmith.def @call_unless_short(%x: f64[%k], %a: f64[3, %k]) -> (%y: f64[3]) {
  call @multiply_unless_short(%a, %x, 2) -> (%y)
}

opsmith.def @adler32(%bytes: ui8[%n]) -> (%sum: ui64[]) {
  extern "adler32" (5 : ui64, in %bytes, %n as ui32) -> out %sum from "libz.so.1"
}

opsmith.def @tridiagonal(%l: f64[%n - 1], %d: f64[%n], %u: f64[%n - 1], %b: f64[%n]) -> (%x: f64[%n]) {
  extern "dgtsv_" (%n, 1, overwrite %l, overwrite %d, overwrite %u, in %b into %x, %n,
      status linalg "the matrix is singular") from lapack
}

opsmith.def @crowd() -> (%count: i32[]) {
  extern "crowd" () -> out %count serial
}
