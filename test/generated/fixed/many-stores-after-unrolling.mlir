// RUN: %replay %s
// On x86-64-v2: a crash or a hang
// VIEW: {"dtype": "i64", "shape": [6], "strides": [1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [3, 1, 1, -1, 1, 3]}
// VIEW: {"dtype": "f16", "shape": [2], "strides": [1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [1.0, -3.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["int", 21], ["int", 30], ["int", 31], ["int", 0]], "results": [], "written": [1], "expected": {"1": [2.0, 2.0]}, "verdict": "right", "fits_simulator": true}

opsmith.def @f(%x6: i64[%m], %y0: inout f16[2], %k: index, %q: index, %n: index, %a11: f16) {
  %x10 = [[0, 0.5], [3, 0]]
  loop (%r1 < %k) {
    scatter add %y0 from 2 over (%r3 < %m, %i2 < 2) {
      put f16(fmod(3, %x6[%r3])) * %x10[%r3 + %r1 + %q, %k - %r1] else %a11 at [%i2] if %i2 * 7 + %q == %n
    }
  }
}
