// RUN: %replay %s
// On reference: a crash or a hang
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 2, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["int", 1]], "results": [["tensor", 2]], "written": [2], "expected": {"2": [4.0]}, "verdict": "right", "fits_simulator": true}

opsmith.def @f(%x3: f32[%m, %m], %x6: f32[%m], %a8: f32)
    -> (%y0: f32[%m]) {
  for (%i1 < %m) {
    %v5 = reduce add over (%r2 < %m) : f32 {
      %v4 = load %x3[%i1, %r2] : f32
      yield %v4 : f32
    }
    map %y0[at %i1] {
      %v7 = load %x6[%i1] : f32
      %v9 = cast %v5 : f32 to i1
      %v10 = select %v9, %v7, %a8 : f32
      %v11 = add %v10, %v5 : f32
      yield %v11 : f32
    }
  }
}
