opsmith.def @permute<T: any>(%x: T[*%shape], %order: permutation<%x>) -> (%out: T[*%shape])
    doc "A copy of x whose dimension i is dimension order[i] of x." {
  %out[%p] = %x[%p]
}

opsmith.def @flip<T: any>(%x: T[*%shape], %axes: reversal<%x> = all) -> (%out: T[*%shape])
    doc "A copy of x that is reversed along one axis, several, or by default all." {
  %out[%p] = %x[%p]
}

opsmith.def @roll<T: any>(%x: T[*%shape], %shifts: index<%shape>) -> (%out: T[*%shape])
    doc "Moves the elements along each dimension. Those that pass its end come back at its start."
        "shifts has an integer for each dimension, or one for all." {
  %out[%p] = %x[(%p - %shifts) mod %shape]
}

opsmith.def @pad<T: any>(
    %x: T[*%shape], %before: index<%shape>, %after: index<%shape>, %value: T = 0)
    -> (%out: T[*%padded])
    doc "Surrounds x with value. before and after have a width for each dimension, or one for all."
    require each %before >= 0 and %after >= 0, "a width must not be negative"
    let *%padded = %before + %shape + %after {
  %out[%p] = %x[%p - %before] else %value
}
