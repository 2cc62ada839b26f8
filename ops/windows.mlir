opsmith.def @im2col<T: any>(
    %x: T[*%batch, %c, %h, %w], %kernel: index[%kh, %kw], %dilation: index[%dh, %dw] = 1,
    %padding: index[%ph, %pw] = 0, %stride: index[%sh, %sw] = 1)
    -> (%col: T[*%batch, (%c, %kh, %kw), (%oh, %ow)])
    doc "Lays out each sliding window of an image as a column, like PyTorch's unfold."
        "The padding is zeros."
    require min(%kh, %kw, %dh, %dw, %sh, %sw) > 0, "kernel, dilation and stride must be positive"
    require min(%ph, %pw) >= 0, "padding must not be negative"
    let %oh = (%h + 2 * %ph - %dh * (%kh - 1) - 1) floordiv %sh + 1
    let %ow = (%w + 2 * %pw - %dw * (%kw - 1) - 1) floordiv %sw + 1
    require min(%oh, %ow) > 0, "the kernel does not fit the padded {h}x{w} image" {
  %col[%b, (%ch, %i, %j), (%y, %z)] =
      %x[%b, %ch, %y * %sh + %i * %dh - %ph, %z * %sw + %j * %dw - %pw] else 0
}

opsmith.def @col2im<T: any>(
    %col: T[*%batch, (%c, %kh, %kw), (%oh, %ow)], %size: index[%h, %w], %kernel: index[%kh, %kw],
    %dilation: index[%dh, %dw] = 1, %padding: index[%ph, %pw] = 0, %stride: index[%sh, %sw] = 1)
    -> (%image: T[*%batch, %c, %h, %w])
    doc "Sums columns back into an image, like PyTorch's fold. It is the adjoint of im2col."
        "Where windows overlap they add, always in the same order."
    require min(%kh, %kw, %dh, %dw, %sh, %sw) > 0, "kernel, dilation and stride must be positive"
    require min(%h, %w, %ph, %pw) >= 0, "size and padding must not be negative"
    let %oh = (%h + 2 * %ph - %dh * (%kh - 1) - 1) floordiv %sh + 1
    let %ow = (%w + 2 * %pw - %dw * (%kw - 1) - 1) floordiv %sw + 1
    require min(%oh, %ow) > 0, "the kernel does not fit the padded {h}x{w} image" {
  %image[%b, %ch, %y * %sh + %i * %dh - %ph, %z * %sw + %j * %dw - %pw] +=
      %col[%b, (%ch, %i, %j), (%y, %z)]
      for %b < %batch, %ch < %c, %i < %kh, %j < %kw, %y < %oh, %z < %ow else skip
}

opsmith.def @conv2d<T: inexact>(
    %x: T[*%batch, (%groups, %c), %h, %w], %weight: T[(%groups, %f), %c, %kh, %kw],
    %bias: optional T[(%groups, %f)], %stride: index[%sh, %sw] = 1, %padding: index[%ph, %pw] = 0,
    %dilation: index[%dh, %dw] = 1, %groups: index = 1)
    -> (%out: T[*%batch, (%groups, %f), %oh, %ow])
    doc "PyTorch's 2-D convolution, with zeros as the padding."
    require min(%kh, %kw, %dh, %dw, %sh, %sw, %groups) > 0,
        "kernel, dilation, stride and groups must be positive"
    require min(%ph, %pw) >= 0, "padding must not be negative"
    let %oh = (%h + 2 * %ph - %dh * (%kh - 1) - 1) floordiv %sh + 1
    let %ow = (%w + 2 * %pw - %dw * (%kw - 1) - 1) floordiv %sw + 1
    require min(%oh, %ow) > 0, "the kernel does not fit the padded {h}x{w} image" {
  %out[%b, (%g, %o), %y, %z] =
      sum(%weight[(%g, %o), %ch, %i, %j] *
          %x[%b, (%g, %ch), %y * %sh + %i * %dh - %ph, %z * %sw + %j * %dw - %pw] else 0
          for %ch < %c, %i < %kh, %j < %kw) + %bias[(%g, %o)] else 0
}
