// RUN: %replay %s
// On x86-64-v2: the source was refused: <source>:5:5: error: '%x3' has no values yet
// VIEW: {"dtype": "f32", "shape": [1, 1, 1], "strides": [1, 1, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 2, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1]], "results": [["tensor", 2]], "written": [2], "expected": {"2": [4.0]}, "verdict": "right", "fits_simulator": true, "slope": null}

opsmith.def @f(%x9: f32[%m, %m, %m], %x11: f32[%m, %m])
    -> (%y0: f32[%m]) {
  for (%r1 < %m) {
    %x3 = temp f32[%m]
    call @g7(%x3)
    iterate (%r2 < %m) {
      map %x3[%i8] {
        %v10 = load %x9[%r1, %r2, %i8] : f32
        yield %v10 : f32
      }
      map %y0[at %r1] {
        %v12 = load %x11[%r1, %r2] : f32
        %v13 = load %x3[%r1] : f32
        %v14 = add %v12, %v13 : f32
        yield %v14 : f32
      }
    }
  }
}

opsmith.def private @g7(%x3: inout f32[%n]) {
  for () {
    iterate (%r4 < %n) {
      map %x3[%i5] {
        %v6 = load %x3[%i5] : f32
        yield %v6 : f32
      }
    }
  }
}
