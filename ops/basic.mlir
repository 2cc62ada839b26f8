opsmith.def @eye<T: any = f32>(%n: index, %m: index = %n, %k: index = 0) -> (%out: T[%n, %m])
    doc "An n by m matrix with ones on the k-th diagonal, and zeros elsewhere."
        "A positive k is above the main diagonal." {
  %out[%i, %j] = T(%j - %i == %k)
}

opsmith.def @fill<T: any>(%x: inout T[*%shape], %value: T)
    doc "Sets every element of x to value." {
  %x[%i] = %value
}

opsmith.def @copy<T: any, S: any>(%dst: inout T[*%shape], %src: S[broadcast *%shape])
    doc "Copies src into dst. src broadcasts, and is converted to the dtype of dst."
        "The two may overlap."
    exclude S: complex and T: real, "src is complex and dst is not, so the imaginary parts would "
        "be lost; pass the real parts if that is meant" {
  %dst[%i] = T(%src[%i])
}
