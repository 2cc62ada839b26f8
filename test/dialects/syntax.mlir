// RUN: opsmith-opt %s | opsmith-opt | FileCheck %s
// RUN: opsmith-opt %s --mlir-print-op-generic | opsmith-opt | FileCheck %s --check-prefix=GENERIC

// CHECK-LABEL: def @signature<T: float, S: [i8, complex<f32>] = i8>(
// CHECK-SAME:    %x: T[broadcast *%batch, (%c, 2)], %y: inout f32[], %k: index = -1,
// CHECK-SAME:    %a: index[%p, %q] = 1, %b: index[%r, %s] = [%p, %q], %alpha: T = 1.0e-05)
// CHECK-SAME:    -> (%out: S[*%batch, %n])
// CHECK-NEXT:    doc "One." "Two."
// CHECK-NEXT:    let %n = (%c + 1) * 2 - (%p - %q) floordiv 3 + -%k
// CHECK-NEXT:    require not (%n == 1 or %n < 0) and min(%p, %q, abs(%r)) >= 0, "bad {n}{{.*}}"
// GENERIC:     def @signature<T: float, S: [i8, complex<f32>] = i8>
opsmith.def @signature<T: float, S: [i8, complex<f32>] = i8>(
    %x: T[broadcast *%batch, (%c, 2)], %y: inout f32[], %k: index = -1,
    %a: index[%p, %q] = 1, %b: index[%r, %s] = [%p, %q], %alpha: T = 1.0e-5)
    -> (%out: S[*%batch, %n])
    doc "One." "Two."
    let %n = ((%c + 1) * 2) - (%p - %q) floordiv 3 + -%k
    require not (%n == 1 or %n < 0) and min(%p, %q, abs(%r)) >= 0, "bad {n}" " and more" {
  // CHECK: map %out[%g, %i] {
  map %out[%g, %i] {
    // CHECK: %[[AT:.*]] = eval %i mod 2
    %at = eval %i mod 2
    // CHECK: load %x[%g, (%i ceildiv 4, %[[AT]])] else -inf : T
    %v = load %x[%g, (%i ceildiv 4, %at)] else -inf : T
    // CHECK: load %x[%g, %i] else %alpha : T
    %w = load %x[%g, %i] else %alpha : T
    // CHECK: constant 18446744073709551615 : T
    %large = constant 18446744073709551615 : T
    // CHECK: compare lt
    %less = compare lt %v, %w : T
    %chosen = select %less, %v, %large : T
    // CHECK: cast %{{.*}} : T to S
    %result = cast %chosen : T to S
    yield %result : S
  }
}

// CHECK-LABEL: def @scatter
// CHECK:         scatter max %out from -9223372036854775808 over (%i < %n, %j < %n + 1) {
// CHECK:           put %{{.*}} at [%i - %j] else skip : i64
// GENERIC:       scatter max %{{.*}} from -9223372036854775808 over
opsmith.def @scatter(%n: index) -> (%out: i64[%n]) {
  scatter max %out from -9223372036854775808 over (%i < %n, %j < %n + 1) {
    %v = cast %j : index to i64
    put %v at [%i - %j] else skip : i64
  }
}

// CHECK-LABEL: func @nest
// CHECK:         opsmith.nest [pack %{{.*}}, ordered %[[N:.*]]] (
// CHECK-NEXT:      %to = %[[N]] step [%{{.*}}, %[[N]]] bytes 4 likely 1 or 0,
// CHECK-NEXT:      %at = %[[N]] step [%{{.*}}, %[[N]]] likely ?) {
func.func @nest(%p: !llvm.ptr, %n: index) {
  opsmith.nest [pack %p, ordered %n] (
      %to = %n step [%p, %n] bytes 4 likely 1 or 0, %at = %n step [%p, %n] likely ?) {
    %inside = within %at, %n to %n
    %v = read %p[%to : index] if %inside : i1 -> f32
    write %v to %p[%to] : f32
  }
  return
}
