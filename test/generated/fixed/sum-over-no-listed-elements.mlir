// RUN: %replay %s
// On simulator: a crash or a hang
// VIEW: {"dtype": "f32", "shape": [3, 1, 0], "strides": [1, 1, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": []}
// VIEW: {"dtype": "f32", "shape": [3, 3, 1], "strides": [3, 1, 1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [-1.0, 1.0, 1.0, -2.0, -3.0, 3.0, -1.0, 3.0, -3.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["int", 2]], "results": [], "written": [1], "expected": {"1": [null, null, null, null, null, null, null, null, null]}, "verdict": "right", "fits_simulator": true, "slope": null}

opsmith.def @f(%x4: f32[*%outer, *%listed], %y0: inout f32[%n, *%outer], %x4_axes: axes<%listed>)
    specialize %n for 0 {
  map %y0[%i1, %i2] {
    %v8 = %y0[%i1, %i2] / sum(%x4[%i2, %r3] for %r3 < %listed)
    yield %v8
  }
}
