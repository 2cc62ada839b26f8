// Ops that miss a fast path, each followed by the op that `opsmith explain` advises.

opsmith.def @unit_rows(%x: f32[%m, %c]) -> (%out: f32[%m, %c]) {
  for (%i < %m) {
    %length = sqrt(sum(%x[%i, %j] ** 2 for %j < %c))
    %out[%i, %j] = %x[%i, %j] / %length
  }
}

opsmith.def @unit_rows_specialized(%x: f32[%m, %c]) -> (%out: f32[%m, %c]) specialize %c {
  for (%i < %m) {
    %length = sqrt(sum(%x[%i, %j] ** 2 for %j < %c))
    %out[%i, %j] = %x[%i, %j] / %length
  }
}

opsmith.def @gate(%x: f32[%m, %n], %y: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  %out[%i, %j] = %x[%i, %j] * max(%y[%i, %j], 0)
}

opsmith.def @mirror(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  %squares[%i < %m, %j < %n] = %x[%i, %j] ** 2
  %out[%i, %j] = %squares[%i, %j] + %squares[%m - 1 - %i, %j]
}

opsmith.func @square(%v) = %v ** 2

opsmith.def @mirror_fused(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  %out[%i, %j] = @square(%x[%i, %j]) + @square(%x[%m - 1 - %i, %j])
}

opsmith.def @decay(%x: f32[%rows, %n]) -> (%out: f32[%rows, %n]) {
  for (%r < %rows) {
    %state = 0
    loop (%t < %n) {
      %state = 0.9 * %state + %x[%r, %t]
      %out[%r, %t] = %state
    }
  }
}

opsmith.def @distances(%a: f32[%m, %k], %b: f32[%n, %k]) -> (%out: f32[%m, %n]) {
  %out[%i, %j] = sum((%a[%i, %p] - %b[%j, %p]) ** 2 for %p < %k)
}

opsmith.def @distances_expanded(%a: f32[%m, %k], %b: f32[%n, %k]) -> (%out: f32[%m, %n]) {
  %out[%i, %j] = sum(%a[%i, %p] ** 2 for %p < %k) + sum(%b[%j, %p] ** 2 for %p < %k)
      - 2 * sum(%a[%i, %p] * %b[%j, %p] for %p < %k)
}
