// Ten ops from neural networks, written as a user would write them.

opsmith.def @constant_pad<T: any>(
    %x: T[*%batch, %h, %w], %padding: index[%left, %right, %top, %bottom], %value: T = 0)
    -> (%out: T[*%batch, %top + %h + %bottom, %left + %w + %right])
    doc "Surrounds each image with value. A negative padding crops." {
  map %out[%b, %i, %j] {
    %v = load %x[%b, %i - %top, %j - %left] else %value : T
    yield %v : T
  }
}

opsmith.def @reflect_pad<T: any>(
    %x: T[*%batch, %h, %w], %padding: index[%left, %right, %top, %bottom])
    -> (%out: T[*%batch, %top + %h + %bottom, %left + %w + %right])
    doc "Surrounds each image with its mirror image. The edge is not repeated."
    require max(%left, %right) < %w and max(%top, %bottom) < %h,
        "the padding must be less than the {h}x{w} image" {
  map %out[%b, %i, %j] {
    %row = eval %h - 1 - abs(%h - 1 - abs(%i - %top))
    %column = eval %w - 1 - abs(%w - 1 - abs(%j - %left))
    %v = load %x[%b, %row, %column] : T
    yield %v : T
  }
}

opsmith.def @tril<T: any>(%x: T[*%batch, %n, %m], %k: index = 0) -> (%out: T[*%batch, %n, %m])
    doc "Keeps what is on or below the k-th diagonal, and makes the rest zero." {
  map %out[%b, %i, %j] {
    %below = test %j - %i <= %k
    %v = load %x[%b, %i, %j] : T
    %zero = constant 0 : T
    %kept = select %below, %v, %zero : T
    yield %kept : T
  }
}

opsmith.def @pixel_shuffle<T: any>(%x: T[*%batch, (%c, %r, %r), %h, %w], %r: index)
    -> (%out: T[*%batch, %c, (%h, %r), (%w, %r)])
    doc "Makes each r * r channels a square of pixels."
    require %r > 0, "the factor must be positive" {
  map %out[%b, %ch, (%y, %i), (%z, %j)] {
    %v = load %x[%b, (%ch, %i, %j), %y, %z] : T
    yield %v : T
  }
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
  map %out[%b, %y, %z], %indices[%b, %y, %z] {
    %best, %where = reduce from -inf, inf over (%i < %kh, %j < %kw) : T, i64 {
      // A window that hangs over the edge sees the edge again, which changes nothing.
      %row = eval min(max(%y * %sh + %i - %ph, 0), %h - 1)
      %column = eval min(max(%z * %sw + %j - %pw, 0), %w - 1)
      %v = load %x[%b, %row, %column] : T
      %flat = eval %row * %w + %column
      %p = cast %flat : index to i64
      yield %v, %p : T, i64
    } combine (%u, %p), (%v, %q) {
      %u_nan = compare ne %u, %u : T
      %v_nan = compare ne %v, %v : T
      %above = compare gt %u, %v : T
      %below = compare lt %u, %v : T
      %u_wins = add %above, %u_nan : i1
      %v_wins = add %below, %v_nan : i1
      %level = compare eq %u_wins, %v_wins : i1
      %earlier = compare lt %p, %q : i64
      %wins = select %level, %earlier, %u_wins : i1
      %value = select %wins, %u, %v : T
      %first = select %wins, %p, %q : i64
      yield %value, %first : T, i64
    }
    yield %best, %where : T, i64
  }
}

opsmith.def @rms_norm<T: float>(%x: T[*%batch, %n], %weight: T[%n], %eps: T = 1.0e-6)
    -> (%out: T[*%batch, %n])
    doc "Brings the last axis to a mean square of 1, and multiplies by weight." {
  for (%b < %batch) {
    %squares = reduce add over (%i < %n) : T {
      %v = load %x[%b, %i] : T
      %square = mul %v, %v : T
      yield %square : T
    }
    %count = cast %n : index to T
    %mean = div %squares, %count : T
    %padded = add %mean, %eps : T
    %root = sqrt %padded : T
    %one = constant 1 : T
    %scale = div %one, %root : T
    map %out[at %b, %i] {
      %v = load %x[%b, %i] : T
      %w = load %weight[%i] : T
      %normal = mul %v, %scale : T
      %y = mul %normal, %w : T
      yield %y : T
    }
  }
}

opsmith.def @rotary<T: float>(%x: T[*%batch, %s, (2, %d)], %cos: T[%s, %d], %sin: T[%s, %d])
    -> (%out: T[*%batch, %s, (2, %d)])
    doc "Rotary position embedding. Element i of the first half turns with element i of the second." {
  map %out[%b, %t, (%half, %i)] {
    %own = load %x[%b, %t, (%half, %i)] : T
    %other = load %x[%b, %t, (1 - %half, %i)] : T
    %c = load %cos[%t, %i] : T
    %n = load %sin[%t, %i] : T
    %kept = mul %own, %c : T
    %turned = mul %other, %n : T
    %first = sub %kept, %turned : T
    %second = add %kept, %turned : T
    %is_first = test %half == 0
    %y = select %is_first, %first, %second : T
    yield %y : T
  }
}

opsmith.def @swiglu<T: float>(%gate: T[*%shape], %up: T[*%shape]) -> (%out: T[*%shape])
    doc "silu(gate) * up." {
  map %out[%i] {
    %g = load %gate[%i] : T
    %u = load %up[%i] : T
    %minus = neg %g : T
    %power = exp %minus : T
    %one = constant 1 : T
    %denominator = add %one, %power : T
    %silu = div %g, %denominator : T
    %y = mul %silu, %u : T
    yield %y : T
  }
}

opsmith.def @embedding<T: any, I: [i32, i64]>(%table: T[%n, %d], %ids: I[*%batch])
    -> (%out: T[*%batch, %d])
    doc "The rows of table that ids names." {
  map %out[%b, %e] {
    %id = load %ids[%b] : I
    %row = cast %id : I to index
    %v = load %table[%row, %e] : T
    yield %v : T
  }
}

opsmith.def @scatter_add<T: number, I: [i32, i64]>(
    %x: inout T[%n, %d], %ids: I[%m, %d], %values: T[%m, %d])
    doc "x[ids[i, j], j] += values[i, j], in order of i." {
  scatter add %x over (%i < %m, %j < %d) {
    %id = load %ids[%i, %j] : I
    %row = cast %id : I to index
    %v = load %values[%i, %j] : T
    put %v at [%row, %j] : T
  }
}

opsmith.def @adam<T: float>(
    %params: inout list<%n, T[each *%shape]>, %grads: list<%n, T[each *%shape]>,
    %means: inout list<%n, T[each *%shape]>, %squares: inout list<%n, T[each *%shape]>,
    %step: T, %rate: T = 1.0e-3, %beta1: T = 0.9, %beta2: T = 0.999, %eps: T = 1.0e-8)
    doc "One step of Adam, counted from 1, over all of a model's parameters." {
  map %params[%k][%i], %means[%k][%i], %squares[%k][%i] {
    %one = constant 1 : T
    %log1 = log %beta1 : T
    %log2 = log %beta2 : T
    %decay1 = mul %log1, %step : T
    %decay2 = mul %log2, %step : T
    %bias1 = expm1 %decay1 : T
    %bias2 = expm1 %decay2 : T
    %g = load %grads[%k][%i] : T
    %m = load %means[%k][%i] : T
    %v = load %squares[%k][%i] : T
    %gg = mul %g, %g : T
    %m_off = sub %m, %g : T
    %v_off = sub %v, %gg : T
    %m_kept = mul %m_off, %beta1 : T
    %v_kept = mul %v_off, %beta2 : T
    %new_m = add %g, %m_kept : T
    %new_v = add %gg, %v_kept : T
    %minus_one = neg %one : T
    %boost = div %minus_one, %bias2 : T
    %variance = mul %new_v, %boost : T
    %root = sqrt %variance : T
    %padded = add %root, %eps : T
    %descent = div %rate, %bias1 : T
    %direction = div %new_m, %padded : T
    %change = mul %descent, %direction : T
    %p = load %params[%k][%i] : T
    %new_p = add %p, %change : T
    yield %new_p, %new_m, %new_v : T, T, T
  }
}
