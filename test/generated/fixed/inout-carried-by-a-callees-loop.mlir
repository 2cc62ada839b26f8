// RUN: %replay %s
// On x86-64-v3: the source was refused: <source>:4:5: error: '%y0' has no values yet
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [0.9917463660240173]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [0.9917463660240173]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 2, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1]], "results": [["tensor", 2]], "written": [2], "expected": {}, "verdict": "right", "fits_simulator": true, "slope": {"directions": {"2": [[0.8414709848078965], [0.0]]}, "value": 0.0, "error": 1e-07, "tolerance": 0.001, "is_singular": false, "other_results": []}}

opsmith.def private @f(%x4: f32[%m])
    -> (%y0: f32[%m]) {
  for (%r1 < %m) {
    call @g7(%x4, %y0[at %r1])
  }
}

opsmith.def private @g7(%x4: f32[%n], %y0: inout f32[]) {
  for () {
    iterate (%r2 < %n) {
      %v3 = test (%r2 + 1) < (%r2 + 1)
      %v5 = load %x4[%r2] if %v3 : f32
      store %v5 to %y0[] if %v3 : f32
    }
  }
}
opsmith.gradient @f_grad of @f
