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
  map %col[%b, (%ch, %i, %j), (%y, %z)] {
    %v = load %x[%b, %ch, %y * %sh + %i * %dh - %ph, %z * %sw + %j * %dw - %pw] else 0 : T
    yield %v : T
  }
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
  scatter add %image from 0
      over (%b < %batch, %ch < %c, %i < %kh, %j < %kw, %y < %oh, %z < %ow) {
    %v = load %col[%b, (%ch, %i, %j), (%y, %z)] : T
    put %v at [%b, %ch, %y * %sh + %i * %dh - %ph, %z * %sw + %j * %dw - %pw] else skip : T
  }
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
  map %out[%b, (%g, %o), %y, %z] {
    %sum = reduce add over (%ch < %c, %i < %kh, %j < %kw) : T {
      %u = load %weight[(%g, %o), %ch, %i, %j] : T
      %v = load %x[%b, (%g, %ch), %y * %sh + %i * %dh - %ph, %z * %sw + %j * %dw - %pw] else 0 : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    %shift = load %bias[(%g, %o)] else 0 : T
    %shifted = add %sum, %shift : T
    yield %shifted : T
  }
}
