opsmith.def @pad<T: any>(%x: T[*%batch, %h, %w], %padding: index[%ph, %pw], %value: T = 0)
    -> (%out: T[*%batch, %h + 2 * %ph, %w + 2 * %pw])
    doc "Surrounds each image with a border of value."
    require min(%ph, %pw) >= 0, "padding must not be negative" {
  %out[%b, %i, %j] = %x[%b, %i - %ph, %j - %pw] else %value
}

opsmith.def @tril<T: any>(%x: T[*%batch, %n, %m], %k: index = 0) -> (%out: T[*%batch, %n, %m])
    doc "Keeps what is on or below the k-th diagonal, and makes the rest zero." {
  %out[%b, %i, %j] = %x[%b, %i, %j] if %j - %i <= %k else 0
}
