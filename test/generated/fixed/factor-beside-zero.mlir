// RUN: %replay %s
// On reference: it was refused: f: dimension (k, n) of 'x6' does not tell what k is, since another factor is 0, where 'x6' has shape (2, 1, 0, 1), 'y0' has shape (1, 2, 0)
// VIEW: {"dtype": "f32", "shape": [2, 1, 0, 1], "strides": [1, 1, 1, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": []}
// VIEW: {"dtype": "f32", "shape": [1, 2, 0], "strides": [1, 1, 1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": []}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1]], "results": [], "expected": {}, "verdict": "right", "fits_simulator": true}

opsmith.def @f(%x6: f32[2, *%outer, (%k, %n), %m], %y0: inout f32[*%outer, (%k, 2), %n]) {
  scatter add %y0 over (%i3 < 2, %i1 < %outer, %i2 < %k, %i4 < %n, %r5 < %m) {
    %v7 = load %x6[%i3, %i1, (%i2, %i4), %r5] : f32
    put %v7 at [%i1, (%i2, %i3), %i4] : f32
  }
}
