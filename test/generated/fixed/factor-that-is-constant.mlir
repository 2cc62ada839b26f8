// RUN: %replay %s
// On x86-64-v3: a crash or a hang
// VIEW: {"dtype": "i8", "shape": [1, 1, 1], "strides": [1, 1, 1], "region": 0, "values": [3]}
// VIEW: {"dtype": "i8", "shape": [1, 1], "strides": [1, 1], "region": 1, "values": [4]}
// VIEW: {"dtype": "i8", "shape": [1, 1, 1], "strides": [1, 1, 1], "region": 2, "values": [9]}
// CALL: {"arguments": [["tensor", 0], ["tensor", 1], ["int", 1], ["int", 0], ["int", 0], ["int", 1]], "results": [["tensor", 2]], "written": [2], "expected": {"2": [4]}, "verdict": "right"}

opsmith.def @f<T: [i8]>(%x6: T[%m, %k, %e0], %x12: T[%m, (%k, %n)], %n: index, %p: index, %q: index, %s: index)
    -> (%y0: T[(%k, %n), %m, %k])
    let %e0 = ((%m + %p) floordiv 4) + 1
    require %e0 >= 0, "e0 is {e0}" {
  map %y0[(%i1, %i2), %i3, %i4] {
    %v11 = reduce add over (%r5 < %e0) : T {
      %v7 = load %x6[%i3, %i4, min(max((%r5 + %i4) + %p, 0), %e0 - 1)] : T
      %v8 = sub %v7, %v7 : T
      %v9 = load %x6[%i3, %i1, %r5] : T
      %v10 = mul %v8, %v9 : T
      yield %v10 : T
    }
    %v13 = load %x12[%i3, (%i1, %i2)] : T
    %v14 = eval (((%i3 * 2) + %i1) + %q) ceildiv %s
    %v15 = cast %v14 : index to T
    %v16 = add %v13, %v15 : T
    %v17 = add %v11, %v16 : T
    yield %v17 : T
  }
}
