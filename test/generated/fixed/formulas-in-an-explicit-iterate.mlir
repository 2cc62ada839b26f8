// RUN: %replay %s
// On reference: the source was refused: the subscripts of a map are axes alone

opsmith.def @f(%x: f32[%m, %n]) -> (%y: f32[%m, %n]) {
  for (%j < %n) {
    iterate (%t < %m) {
      map %y[at %t, at %j] {
        %v = load %x[%t, %j] : f32
        yield %v + 1
      }
    }
  }
}
