// RUN: %replay %s
// On reference: a crash or a hang
// VIEW: {"dtype": "f32", "shape": [1, 4611686018427387903, 0], "strides": [0, 0, 0], "region": 0, "values": []}
// VIEW: {"dtype": "f32", "shape": [1, 4611686018427387903, 0], "strides": [0, 0, 0], "region": 1, "values": []}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 2, "values": [5.0]}
// CALL: {"arguments": [["tensor", 0]], "results": [["tensor", 1], ["tensor", 2]], "written": [2], "expected": {"2": [1.0]}, "verdict": "right"}

opsmith.def @f(%x: f32[%k, *%outer, %n]) -> (%y: f32[%k, *%outer, %n], %z: f32[%k]) {
  for (%r < %k) {
    %y[%r, %o, %i] = %x[%r, %o, %i]
    %z[%r] = 1
  }
}
