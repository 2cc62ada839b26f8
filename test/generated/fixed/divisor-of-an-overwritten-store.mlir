// RUN: %replay %s
// On reference: it was not refused
// VIEW: {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "region": 0, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1, 1, 1], "strides": [1, 1, 1], "region": 1, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 2, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 3, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [1], "strides": [1], "region": 4, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// VIEW: {"dtype": "f32", "shape": [], "strides": [], "region": 5, "offset": 0, "skew": 0, "ends_at_fence": true, "values": [2.0]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["tensor", 2], ["tensor", 3], ["tensor", 4], ["int", 0]], "results": [["tensor", 5]], "written": [5], "expected": {}, "verdict": "refused", "fits_simulator": true, "slope": null}

opsmith.def @f(%x5: f32[%m, %n], %x11: f32[%m, %m, %n], %x13: f32[%m], %x18: f32[%m], %x20: f32[%m], %d: index)
    -> (%y0: f32[]) {
  %x2 = temp f32[%m, %n]
  map %x2[%i3, %i4] {
    yield %x5[%i3, %i4]
  }
  %v8 = 0
  loop (%r1 < %m) {
    map %x2[%i9, %i10] {
      yield %x11[%r1, %i9, %i10]
    }
    %y0[] = %x13[%r1] + %v8 + %x2[%r1, (%r1 + 1) floordiv %d] else 0
    %y0[] = %x18[%r1]
    %v8 += %x20[%r1]
  }
}
