// RUN: %replay %s
// On simulator: a crash or a hang
// VIEW: {"dtype": "i32", "shape": [2], "strides": [1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [0, 2147483647]}
// VIEW: {"dtype": "i1", "shape": [], "strides": [], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": false, "values": [true]}
// VIEW: {"dtype": "i1", "shape": [4], "strides": [2], "region": 2, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [false, true, false, true]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["tensor", 2], ["int", 4], ["int", 1]], "results": [], "written": [2], "expected": {}, "verdict": "refused", "fits_simulator": true, "slope": null}

opsmith.def @f(%x4: i32[2], %x11: broadcast i1[%n], %y0: inout i1[%n, *%outer], %d: index, %a10: i1) {
  %v8 = index(%x4[1])
  scatter set %y0 over (%i2 < %outer, %x4[0] <= %r3 < %v8) {
    %v13 = %x11[%r3] if %r3 * %d < 0 or %r3 * %d >= %n else %a10
    %v19 = %x11[%r3]
    put @choose(%v13 > %v19, %v13, i1(%i2 mod 3)) at [%r3, %i2] else skip
  }
}

opsmith.func @choose(%c, %yes, %no) = %yes if %c else %no
