// Ten ops from neural networks, written as a user would write them.

opsmith.def @constant_pad<T: any>(
    %x: T[*%batch, %h, %w], %padding: index[%left, %right, %top, %bottom], %value: T = 0)
    -> (%out: T[*%batch, %top + %h + %bottom, %left + %w + %right])
    doc "Surrounds each image with value. A negative padding crops." {
  %out[%b, %i, %j] = %x[%b, %i - %top, %j - %left] else %value
}

opsmith.func @reflect(%i, %n) = %n - 1 - abs(%n - 1 - abs(%i))

opsmith.def @reflect_pad<T: any>(
    %x: T[*%batch, %h, %w], %padding: index[%left, %right, %top, %bottom])
    -> (%out: T[*%batch, %top + %h + %bottom, %left + %w + %right])
    doc "Surrounds each image with its mirror image. The edge is not repeated."
    require max(%left, %right) < %w and max(%top, %bottom) < %h,
        "the padding must be less than the {h}x{w} image" {
  %out[%b, %i, %j] = %x[%b, @reflect(%i - %top, %h), @reflect(%j - %left, %w)]
}

opsmith.def @tril<T: any>(%x: T[*%batch, %n, %m], %k: index = 0) -> (%out: T[*%batch, %n, %m])
    doc "Keeps what is on or below the k-th diagonal, and makes the rest zero." {
  %out[%b, %i, %j] = %x[%b, %i, %j] if %j - %i <= %k else 0
}

opsmith.def @pixel_shuffle<T: any>(%x: T[*%batch, (%c, %r, %r), %h, %w], %r: index)
    -> (%out: T[*%batch, %c, (%h, %r), (%w, %r)])
    doc "Makes each r * r channels a square of pixels."
    require %r > 0, "the factor must be positive" {
  %out[%b, %ch, (%y, %i), (%z, %j)] = %x[%b, (%ch, %i, %j), %y, %z]
}

// A pixel and its place. A window that hangs over the edge sees the edge again, to no effect.
opsmith.func @pixel(%x, %b, %i, %j, %h, %w) {
  %row, %column = @clamp(%i, 0, %h - 1), @clamp(%j, 0, %w - 1)
  return %x[%b, %row, %column], %row * %w + %column
}

// The greater of two pixels, or the earlier of equals.
opsmith.func @greater(%u, %p, %v, %q) {
  %u_wins, %v_wins = %u > %v or isnan(%u), %u < %v or isnan(%v)
  %wins = %p < %q if %u_wins == %v_wins else %u_wins
  return (%u, %p) if %wins else (%v, %q)
}

opsmith.def @max_pool2d<T: float>(
    %x: T[*%batch, %h, %w], %kernel: index[%kh, %kw], %stride: index[%sh, %sw] = [%kh, %kw],
    %padding: index[%ph, %pw] = 0)
    -> (%out: T[*%batch, %oh, %ow], %indices: i64[*%batch, %oh, %ow])
    doc "The greatest element of each window, and its first place in the image. NaN is greatest."
    require min(%kh, %kw, %sh, %sw) > 0, "kernel and stride must be positive"
    require min(%ph, %pw) >= 0 and 2 * %ph <= %kh and 2 * %pw <= %kw,
        "padding must be from 0 to half the kernel"
    let %oh = (%h + 2 * %ph - %kh) floordiv %sh + 1
    let %ow = (%w + 2 * %pw - %kw) floordiv %sw + 1
    require min(%h, %w, %oh, %ow) > 0, "the kernel does not fit the padded {h}x{w} image" {
  %out[%b, %y, %z], %indices[%b, %y, %z] =
      reduce(@pixel(%x, %b, %y * %sh + %i - %ph, %z * %sw + %j - %pw, %h, %w)
             for %i < %kh, %j < %kw by @greater from -inf, inf)
}

opsmith.def @rms_norm<T: float>(%x: T[*%batch, %n], %weight: T[%n], %eps: T = 1e-6)
    -> (%out: T[*%batch, %n])
    doc "Brings the last axis to a mean square of 1, and multiplies by weight." {
  for (%b < %batch) {
    %scale = 1 / sqrt(sum(%x[%b, %i] ** 2 for %i < %n) / %n + %eps)
    %out[%b, %i] = %x[%b, %i] * %scale * %weight[%i]
  }
}

opsmith.def @rotary<T: float>(%x: T[*%batch, %s, (2, %d)], %cos: T[%s, %d], %sin: T[%s, %d])
    -> (%out: T[*%batch, %s, (2, %d)])
    doc "Rotary position embedding. Element i of the first half turns with element i of the second." {
  map %out[%b, %t, (%half, %i)] {
    %kept = %x[%b, %t, (%half, %i)] * %cos[%t, %i]
    %turned = %x[%b, %t, (1 - %half, %i)] * %sin[%t, %i]
    yield %kept - %turned if %half == 0 else %kept + %turned
  }
}

opsmith.def @swiglu<T: float>(%gate: T[*%shape], %up: T[*%shape]) -> (%out: T[*%shape])
    doc "silu(gate) * up." {
  %out[%i] = %gate[%i] / (1 + exp(-%gate[%i])) * %up[%i]
}

opsmith.def @embedding<T: any, I: [i32, i64]>(%table: T[%n, %d], %ids: I[*%batch])
    -> (%out: T[*%batch, %d])
    doc "The rows of table that ids names." {
  %out[%b, %e] = %table[%ids[%b], %e]
}

opsmith.def @scatter_add<T: number, I: [i32, i64]>(
    %x: inout T[%n, %d], %ids: I[%m, %d], %values: T[%m, %d])
    doc "x[ids[i, j], j] += values[i, j], in order of i." {
  %x[%ids[%i, %j], %j] += %values[%i, %j] for %i < %m, %j < %d
}

opsmith.def @adam<T: float>(
    %params: inout list<%n, T[each *%shape]>, %grads: list<%n, T[each *%shape]>,
    %means: inout list<%n, T[each *%shape]>, %squares: inout list<%n, T[each *%shape]>,
    %step: T, %rate: T = 1e-3, %beta1: T = 0.9, %beta2: T = 0.999, %eps: T = 1e-8)
    doc "One step of Adam, counted from 1, over all of a model's parameters." {
  // Each is beta ** step - 1, without the cancellation.
  %bias1, %bias2 = expm1(log(%beta1) * %step), expm1(log(%beta2) * %step)
  map %params[%k][%i], %means[%k][%i], %squares[%k][%i] {
    %g = %grads[%k][%i]
    %mean = %g + (%means[%k][%i] - %g) * %beta1
    %square = %g ** 2 + (%squares[%k][%i] - %g ** 2) * %beta2
    %direction = %mean / (sqrt(%square * (-1 / %bias2)) + %eps)
    yield %params[%k][%i] + %rate / %bias1 * %direction, %mean, %square
  }
}
