// RUN: %replay %s
// On reference: the source was refused: the pack '*s' of '%x' must be indexed by an axis that runs over it

opsmith.def @f(%x: f32[*%s]) -> (%y: f32[*%s]) {
  map %y[%i] {
    %v = load %x[%i] : f32
    yield %v + 1
  }
}
