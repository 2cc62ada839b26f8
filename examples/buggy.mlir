// Two ops with a fault each, for docs/how-to/debugging.md.

opsmith.def @rises(%x: f32[%n]) -> (%out: f32[%n]) {
  %out[%i] = %x[%i + 1] - %x[%i]
}

opsmith.def @entropy(%p: f32[%m, %n]) -> (%out: f32[%m]) {
  for (%i < %m) {
    %total = 0
    loop (%j < %n) {
      %term = %p[%i, %j] * log(%p[%i, %j])
      if isnan(%term) {
        print("row", %i, "column", %j, "has", %p[%i, %j], "and gives", %term)
      }
      %total -= %term
    }
    %out[%i] = %total
  }
}
