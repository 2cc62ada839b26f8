opsmith.def @setitem<T: any, S: any>(
    %x: inout T[*%picked], %index: subscript<%x>, %value: S[broadcast *%picked] or T)
    doc "NumPy's x[index] = value, where value is a number, or a tensor that broadcasts."
        "Of repeated indices, the last wins."
    exclude S: complex and T: real, "value is complex and x is not, so the imaginary parts would "
        "be lost; pass the real parts if that is meant" {
  %x[%p] = T(%value[%p])
}
