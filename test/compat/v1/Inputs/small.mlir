opsmith.def @scale<T: float>(%x: T[*%shape], %by: T = 2) -> (%out: T[*%shape]) {
  map %out[%i] {
    %v = load %x[%i] : T
    %scaled = mul %v, %by : T
    yield %scaled : T
  }
}
