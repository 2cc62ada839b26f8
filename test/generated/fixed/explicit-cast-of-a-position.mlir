// RUN: %replay %s
// On reference: the source was refused: an axis over a pack can only index that pack

opsmith.def @f(%x: f32[*%s]) -> (%y: f32[*%s]) {
  map %y[%i] {
    %v = %i + 3
    %w = cast %v : index to f32
    yield %w
  }
}
