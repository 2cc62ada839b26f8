// RUN: opsmith-opt %s --opsmith-inline | opsmith-opt | FileCheck %s
// RUN: opsmith-opt %s | opsmith-opt | FileCheck %s --check-prefix=PRINTED

opsmith.def private @scale<T: float>(%x: T[*%all], %by: T = 2, %bias: optional T[]) -> (%y: T[*%all]) {
  map %y[%i] {
    %v = load %x[%i] : T
    %b = load %bias[] else 1 : T
    %p = mul %v, %by : T
    %q = add %p, %b : T
    yield %q : T
  }
}

// A pack becomes an axis for each dimension and factor, and what is left out becomes a constant.
// CHECK-LABEL: def @packs
// CHECK:         map %out[%[[B:.*]], (%[[I:.*]], %[[J:.*]])] {
// CHECK-NEXT:      load %in[%[[B]], (%[[I]], %[[J]])] : f32
// CHECK-NEXT:      constant 1 : f32
// CHECK-NEXT:      constant 2 : f32
opsmith.def @packs(%in: f32[*%batch, (%n, 3)]) -> (%out: f32[*%batch, (%n, 3)]) {
  call @scale(%in) -> (%out)
}

// CHECK-LABEL: def @standard
// CHECK-NEXT:    require %j == %k, "in matmul, dimension k of 'b' must be {k}, got {j}"
// CHECK:         reduce add over (%{{.*}} < %k) : S
opsmith.def @standard<S: float>(%a: S[%m, %k], %v: S[%j]) -> (%out: S[%m]) {
  call @matmul(%a, %v) -> (%out)
}

// CHECK-LABEL: def @slices
// CHECK:         map %out[at %[[ROW:.*]], %[[I:.*]]] {
// CHECK-NEXT:      load %in[%[[ROW]], %[[I]]]
// CHECK:           mul %{{.*}}, %alpha
// PRINTED: call @scale(%in[at %row], by = %alpha : f32) -> (%out[at %row])
opsmith.def @slices(%in: f32[%m, %n], *, %alpha: f32) -> (%out: f32[%m, %n]) {
  for (%row < %m) {
    call @scale(%in[at %row], by = %alpha : f32) -> (%out[at %row])
  }
}

// CHECK-LABEL: def @axis
// CHECK:         map %out[%[[I:.*]], %[[K:.*]]] {
// CHECK-NEXT:      reduce add over (%[[J:.*]] < %n)
// CHECK-NEXT:        load %in[%[[I]], %[[J]], %[[K]]]
opsmith.def @axis(%in: f32[%m, %n, %l]) -> (%out: f32[%m, %l]) {
  call @sum(%in, -2) -> (%out)
}

// PRINTED: call @im2col(%in, [%k, 1], stride = %k : index, padding = %k - 1) -> (%out)
// CHECK-LABEL: def @indices
// CHECK:         "in im2col, the kernel does not fit the padded {h}x{w} image"
opsmith.def @indices(%in: f32[%c, %h, %w], %k: index, %n: index) -> (%out: f32[(%c, %k, 1), (%n, %n)]) {
  call @im2col(%in, [%k, 1], stride = %k : index, padding = %k - 1) -> (%out)
}
