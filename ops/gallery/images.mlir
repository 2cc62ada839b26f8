// Image processing.

opsmith.def @blur<T: float>(%x: T[%h, %w], %taps: T[%k]) -> (%out: T[%h, %w])
    doc "Filters along the rows and then along the columns. The image's edge is repeated."
    require %k mod 2 == 1, "the number of taps must be odd, got {k}"
    let %r = %k floordiv 2 {
  %rows[%i < %h, %j < %w] = sum(%taps[%p] * %x[%i, @clamp(%j + %p - %r, 0, %w - 1)] for %p < %k)
  %out[%i, %j] = sum(%taps[%p] * %rows[@clamp(%i + %p - %r, 0, %h - 1), %j] for %p < %k)
}

opsmith.def @harris<T: float>(%x: T[%h, %w]) -> (%out: T[%h - 4, %w - 4])
    doc "The Harris corner response, from Sobel gradients whose products are summed over 3x3." {
  %sobel = [1, 2, 1]
  %dx[%i < %h - 2, %j < %w - 2] =
      sum(%sobel[%p] * (%x[%i + %p, %j + 2] - %x[%i + %p, %j]) for %p < 3) / 12
  %dy[%i < %h - 2, %j < %w - 2] =
      sum(%sobel[%p] * (%x[%i + 2, %j + %p] - %x[%i, %j + %p]) for %p < 3) / 12
  map %out[%i, %j] {
    %xx, %yy, %xy = sum(%dx[%i + %p, %j + %q] ** 2, %dy[%i + %p, %j + %q] ** 2,
                        %dx[%i + %p, %j + %q] * %dy[%i + %p, %j + %q] for %p < 3, %q < 3)
    yield %xx * %yy - %xy ** 2 - 0.04 * (%xx + %yy) ** 2
  }
}

// The centre of pixel `i` of `m` lies between two of `n` pixels. Returns them, and the share of the
// second.
opsmith.func @neighbours(%i, %m, %n) {
  %place = max((2 * %i + 1) * %n - %m, 0)
  %first = %place floordiv (2 * %m)
  return %first, min(%first + 1, %n - 1), (%place mod (2 * %m)) / (2 * %m)
}

opsmith.func @lerp(%a, %b, %share) = %a + %share * (%b - %a)

opsmith.def @resize<T: float>(%x: T[%h, %w, %c], %size: index[%height, %width])
    -> (%out: T[%height, %width, %c])
    doc "Bilinear interpolation between the centres of the pixels, with no antialiasing."
    require min(%h, %w) > 0, "the image is empty" {
  for (%i < %height, %j < %width) {
    %top, %bottom, %down = @neighbours(%i, %height, %h)
    %left, %right, %across = @neighbours(%j, %width, %w)
    %out[%i, %j, %k] = @lerp(@lerp(%x[%top, %left, %k], %x[%top, %right, %k], %across),
                             @lerp(%x[%bottom, %left, %k], %x[%bottom, %right, %k], %across), %down)
  }
}

opsmith.def @mix_channels(%x: ui8[%h, %w, 3], %matrix: f32[3, 3]) -> (%out: ui8[%h, %w, 3])
    doc "Multiplies each pixel by a matrix. The result is rounded to even, and saturates." {
  %out[%i, %j, %c] = ui8(round(sum(%matrix[%c, %p] * f32(%x[%i, %j, %p]) for %p < 3)))
}

opsmith.def @histogram(%x: ui8[%h, %w]) -> (%counts: i64[256])
    doc "How often each value occurs." {
  %counts[%x[%i, %j]] += 1 for %i < %h, %j < %w
}

opsmith.def @integral_image(%x: ui8[%h, %w]) -> (%out: i32[%h, %w])
    doc "The sum of all pixels above and to the left of each pixel, itself included." {
  %rows[%i < %h, %j < %w] = scan(i32(%x[%i, %j]) along %j)
  %out[%i, %j] = scan(%rows[%i, %j] along %i)
}
