// RUN: %replay %s
// On reference: the source was refused: '%v' is not defined

opsmith.def @f(%x: f32[%n]) -> (%y: f32[%n]) {
  for (%i < %n) {
    %v = %x[%i]
    if %v == %x[%i - 1] else 0 {
      %y[%i] = 1
    }
  }
}
