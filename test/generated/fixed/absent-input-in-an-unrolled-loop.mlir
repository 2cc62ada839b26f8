// RUN: %replay %s
// On x86-64-v3: a crash or a hang
// VIEW: {"dtype": "f32", "shape": [2, 16], "strides": [16, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [0.0, 1.0, 3.0, 2.0, 3.0, 2.0, 2.0, 2.0, 1.0, 0.0, 0.0, 3.0, 0.0, 3.0, 3.0, 1.0, 1.0, 2.0, 2.0, 2.0, 0.0, 1.0, 1.0, 1.0, 2.0, 3.0, 1.0, 1.0, 3.0, 1.0, 0.0, 1.0]}
// VIEW: {"dtype": "i8", "shape": [2, 2], "strides": [2, 1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": false, "values": [-2, -1, -1, 3]}
// VIEW: {"dtype": "i16", "shape": [2, 2, 4, 2], "strides": [2, 0, 4, 0], "region": 2, "offset": 0, "skew": 2, "ends_at_fence": true, "values": [2, 3, 2, 3, 1, 3, 2, 1]}
// VIEW: {"dtype": "i1", "shape": [6, 2], "strides": [2, 1], "region": 3, "offset": 0, "skew": 0, "ends_at_fence": false, "values": [true, false, false, true, false, true, true, true, true, true, false, false]}
// VIEW: {"dtype": "f32", "shape": [2, 2, 6, 2], "strides": [-4, 2, 8, 48], "region": 4, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [0.5, 1.0, 1.5, -0.5, -1.0, 0.5, 1.5, -1.0, -0.5, -0.5, 1.0, 0.0, 1.0, 0.0, 1.0, -0.5, 0.5, 0.0, -1.0, 1.0, -0.5, -0.5, 1.0, -0.5, -0.5, -0.5, -0.5, 1.5, 0.0, 1.5, 0.5, -1.5, 1.5, -0.5, -1.5, -0.5, -1.0, -1.5, 1.5, 1.5, -1.0, -0.5, -1.0, 0.0, -1.0, -0.5, 1.5, -1.0]}
// CALL: {"arguments": [["default", null], ["tensor", 0], ["tensor", 1], ["tensor", 2], ["tensor", 3], ["int", 5]], "results": [["tensor", 4]], "written": [4], "expected": {"4": [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]}, "verdict": "right", "fits_simulator": true}

opsmith.def @f(%x5: optional i16[%m, 17], %x8: f32[%m, 16], %x25: i8[%m, %n], %x28: i16[%m, %m, 4, %n], %x32: i1[*%inner], %q: index)
    -> (%y0: f32[%m, %m, *%inner])
    specialize %m for 8 {
  for (%r1 < %m) {
    %v3 = constant 0 : f32
    %v4 = iterate reversed (%r2 < 17) from (%v4 = %v3) : f32 {
      %v6 = load %x5[%r1 + %r2, %r2] else 100 : i16
      %v7 = cast %v6 : i16 to index
      %v9 = load %x8[%r1, %v7] else 0 : f32
      %v10 = max %v4, %v9 : f32
      yield %v10 : f32
    }
    %v12 = constant 0 : i16
    %v13 = iterate (%r11 < %m) from (%v13 = %v12) : i16 {
      for (%r14 < %m) {
        map %y0[at %r14, at %r1, %i15] {
          %v16 = mul %v3, %v4 : f32
          %v17 = cast %v13 : i16 to f32
          %v18 = add %v16, %v17 : f32
          %v19 = load %y0[%r14, %r1, %i15] : f32
          %v20 = div %v19, %v18 : f32
          yield %v20 : f32
        }
      }
      %v23 = cast %v4 : f32 to i16
      %v24 = iterate (%r21 < 4, %r22 < %n) from (%v24 = %v23) : i16 {
        %v26 = load %x25[%r11, %r22 + %q] else inf : i8
        %v27 = cast %v26 : i8 to index
        %v29 = load %x28[%r1, %m ceildiv (abs(%v27) + 1), %r21, %r22] : i16
        %v30 = sub %v24, %v29 : i16
        yield %v30 : i16
      }
      %v31 = sub %v13, %v24 : i16
      yield %v31 : i16
    }
  }
}
