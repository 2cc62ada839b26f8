// RUN: %replay %s
// On simulator: an error that is no refusal: f: <source>:3:3: error: this statement needs 4312 bytes of kernel parameters, and CUDA allows 4096; split it
// VIEW: {"dtype": "f32", "shape": [1, 1, 1], "strides": [1, 1, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 2, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 3, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 4, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["tensor", 2], ["tensor", 3]], "results": [["tensor", 4]], "expected": {"4": [6.0]}, "verdict": "right", "fits_simulator": true}

opsmith.def @f(%x8: f32[%m, %m, *%outer], %x12: f32[%m, *%outer], %x14: f32[%m, *%outer], %x16: f32[%m, *%outer])
    -> (%y0: f32[*%outer, %m]) {
  for (%i2 < %m) {
    %x5 = temp f32[%m, *%outer]
    map %x5[%i6, %i7] {
      %v9 = load %x8[%i2, %i6, %i7] : f32
      yield %v9 : f32
    }
    %v11 = reduce add over (%r3 < %m, %r4 < %outer) : f32 {
      %v10 = load %x5[%r3 + 1, %r4] else 0 : f32
      yield %v10 : f32
    }
    map %y0[%i1, at %i2] {
      %v13 = load %x12[%i2, %i1] : f32
      %v15 = load %x14[%i2, %i1] : f32
      %v17 = load %x16[%i2, %i1] : f32
      %v18 = add %v15, %v17 : f32
      %v19 = add %v13, %v18 : f32
      %v20 = add %v19, %v11 : f32
      yield %v20 : f32
    }
  }
}
