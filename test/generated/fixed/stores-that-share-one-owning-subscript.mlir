// RUN: %replay %s
// On reference: the source was refused: '%y' is being written

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n, %n]) {
  %y[0, %j], %y[%j, %j] = %x[%j], 1
}
