opsmith.def @brightness(%pixels: ui8[%h, %w]) -> (%out: f32[%h, %w])
    doc "Brings each pixel into the range from 0 to 1." {
  %out[%i, %j] = f32(%pixels[%i, %j]) / 255
}
