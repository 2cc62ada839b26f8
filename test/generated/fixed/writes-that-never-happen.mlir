// RUN: %replay %s
// On x86-64-v3: a crash or a hang
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 0, "values": [3.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 1, "values": [5.0]}
// CALL: {"arguments": [["tensor", 0], ["int", 2]], "results": [["tensor", 1]], "written": [1], "expected": {"1": [1.0]}, "verdict": "right"}

opsmith.def @f(%x: f32[%n, %n], %p: index) -> (%y: f32[%n, %n]) {
  if %p >= %p {
    %y[%i, %j] = 1
  } else {
    %y[%i, %j] = sum(%x[%i, %k] * %x[%k, %j] for %k < %n)
  }
}
