// RUN: %replay %s
// On reference: the source was refused: expected SSA operand

opsmith.def @f(%x: f32[%n]) -> (%y: complex<f64>[%n]) {
  map %y[%i] {
    %v = complex<f64>(%x[%i])
    yield %v
  }
}
