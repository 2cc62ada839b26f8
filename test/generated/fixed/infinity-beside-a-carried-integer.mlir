// RUN: %replay %s
// On x86-64-v2: the source was refused: <source>:5:9: error: this need not be a whole number, where i32 is needed; convert the other side to a float, or this with i32(...)
// VIEW: {"dtype": "i32", "shape": [1], "strides": [1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2]}
// VIEW: {"dtype": "i32", "shape": [1], "strides": [1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2]}
// CALL: {"arguments": [["tensor", 0]], "results": [["tensor", 1]], "written": [1], "expected": {"1": [2147483647]}, "verdict": "right", "fits_simulator": true, "slope": null}

opsmith.def @f(%x7: i32[%m])
    -> (%y0: i32[%m]) {
  %v3 = 0
  loop (%r1 < %m) {
    map %y0[%i4] {
      yield inf + %v3
    }
    %v3 += %x7[%r1]
  }
}
