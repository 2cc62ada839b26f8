opsmith.def @pad<T: any>(%x: T[*%batch, %h, %w], %padding: index[%ph, %pw], %value: T = 0)
    -> (%out: T[*%batch, %h + 2 * %ph, %w + 2 * %pw])
    doc "Surrounds each image with a border of value."
    require min(%ph, %pw) >= 0, "padding must not be negative" {
  map %out[%b, %i, %j] {
    %v = load %x[%b, %i - %ph, %j - %pw] else %value : T
    yield %v : T
  }
}

opsmith.def @tril<T: any>(%x: T[*%batch, %n, %m], %k: index = 0) -> (%out: T[*%batch, %n, %m])
    doc "Keeps what is on or below the k-th diagonal, and makes the rest zero." {
  map %out[%b, %i, %j] {
    %below = test %j - %i <= %k
    %v = load %x[%b, %i, %j] : T
    %zero = constant 0 : T
    %kept = select %below, %v, %zero : T
    yield %kept : T
  }
}
