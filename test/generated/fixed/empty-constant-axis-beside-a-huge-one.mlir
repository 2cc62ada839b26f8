// RUN: %replay %s
// On x86-64-v2: a crash or a hang
// VIEW: {"dtype": "ui16", "shape": [2], "strides": [1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2, 2]}
// CALL: {"arguments": [["int", 1537228672809129325], ["int", 4611686018427387905], ["int", 9], ["int", 2]], "results": [["tensor", 0]], "written": [0], "expected": {"0": [5, 5]}, "verdict": "right", "fits_simulator": true, "slope": null}

opsmith.def @f(%m: index, %n: index, %a: ui16, %k: index) -> (%y: ui16[%k]) {
  for (%i < %k) {
    %peak = reduce max over (%p < %m, %q < %n, %r < 0) : ui16 {
      yield %a : ui16
    }
    %y[%i] = %peak + 5
  }
}
