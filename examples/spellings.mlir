// Matrix products, in the many ways that a formula may come to them. None is written for speed, and
// each is tiled as `matmul` is. docs/benchmarks.md has their times.

opsmith.def @in_for<T: number>(%a: T[%q, %m, %k], %b: T[%q, %k, %n]) -> (%out: T[%q, %m, %n])
    doc "One product for each item of a batch." {
  for (%e < %q) {
    call @matmul(%a[at %e], %b[at %e]) -> (%out[at %e])
  }
}

opsmith.def @by_element<T: number>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m, %n])
    doc "A loop over the elements of the product." {
  for (%j < %n, %i < %m) {
    %sum = reduce add over (%p < %k) : T {
      %x = load %a[%i, %p] : T
      %y = load %b[%p, %j] : T
      %xy = mul %x, %y : T
      yield %xy : T
    }
    map %out[at %i, at %j] { yield %sum : T }
  }
}

opsmith.def @accumulate<T: number>(%c: inout T[%m, %n], %a: T[%m, %k], %b: T[%k, %n])
    doc "`c += a @ b`, one term at a time." {
  scatter add %c over (%i < %m, %p < %k, %j < %n) {
    %x = load %a[%i, %p] : T
    %y = load %b[%p, %j] : T
    %xy = mul %x, %y : T
    put %xy at [%i, %j] : T
  }
}

opsmith.def @weighted<T: number>(%a: T[%m, %k], %b: T[%k, %n], %w: T[%k], %scale: T[%m, %n])
    -> (%out: T[%m, %n])
    doc "`-scale * ((a * w) @ b)`, with everything inside the sum." {
  map %out[%i, %j] {
    %sum = reduce add over (%p < %k) : T {
      %x = load %a[%i, %p] : T
      %y = load %b[%p, %j] : T
      %weight = load %w[%p] : T
      %s = load %scale[%i, %j] : T
      %xy = mul %x, %y : T
      %xyw = mul %xy, %weight : T
      %minus = neg %xyw : T
      %term = mul %s, %minus : T
      yield %term : T
    }
    yield %sum : T
  }
}

opsmith.def @divided<T: inexact>(%a: T[%m, %k], %b: T[%k, %n], %by: T) -> (%out: T[%m, %n])
    doc "`a @ b / by`, with each term divided." {
  map %out[%i, %j] {
    %sum = reduce add over (%p < %k) : T {
      %x = load %a[%i, %p] : T
      %y = load %b[%p, %j] : T
      %xy = mul %x, %y : T
      %term = div %xy, %by : T
      yield %term : T
    }
    yield %sum : T
  }
}

opsmith.def @commutator<T: number>(%a: T[%n, %n], %b: T[%n, %n]) -> (%out: T[%n, %n])
    doc "`a @ b - b @ a`, as one sum." {
  map %out[%i, %j] {
    %sum = reduce add over (%p < %n) : T {
      %aip = load %a[%i, %p] : T
      %bpj = load %b[%p, %j] : T
      %bip = load %b[%i, %p] : T
      %apj = load %a[%p, %j] : T
      %ab = mul %aip, %bpj : T
      %ba = mul %bip, %apj : T
      %term = sub %ab, %ba : T
      yield %term : T
    }
    yield %sum : T
  }
}

opsmith.def @gated<T: number>(%x: T[%m, %k], %gate: T[%k, %n], %up: T[%k, %n]) -> (%out: T[%m, %n])
    doc "`(x @ gate) * (x @ up)`, from one reduction with two values." {
  map %out[%i, %j] {
    %g, %u = reduce add, add over (%p < %k) : T, T {
      %v = load %x[%i, %p] : T
      %wg = load %gate[%p, %j] : T
      %wu = load %up[%p, %j] : T
      %vg = mul %v, %wg : T
      %vu = mul %v, %wu : T
      yield %vg, %vu : T, T
    }
    %both = mul %g, %u : T
    yield %both : T
  }
}

opsmith.def @over_heads<T: number>(%a: T[%h, %m, %k], %b: T[%h, %k, %n]) -> (%out: T[%m, %n])
    doc "The sum of `a[e] @ b[e]`, as a sum of sums." {
  map %out[%i, %j] {
    %total = reduce add over (%e < %h) : T {
      %sum = reduce add over (%p < %k) : T {
        %x = load %a[%e, %i, %p] : T
        %y = load %b[%e, %p, %j] : T
        %xy = mul %x, %y : T
        yield %xy : T
      }
      yield %sum : T
    }
    yield %total : T
  }
}

opsmith.def @scaled_groups<T: number>(%a: T[%g, %m, %k], %b: T[%g, %k, %n], %row_scale: T[%g, %m],
                                      %column_scale: T[%g, %n]) -> (%out: T[%m, %n])
    doc "A product whose groups of terms each have their own scales, as quantized weights do." {
  map %out[%i, %j] {
    %total = reduce add over (%e < %g) : T {
      %sum = reduce add over (%p < %k) : T {
        %x = load %a[%e, %i, %p] : T
        %y = load %b[%e, %p, %j] : T
        %xy = mul %x, %y : T
        yield %xy : T
      }
      %u = load %row_scale[%e, %i] : T
      %v = load %column_scale[%e, %j] : T
      %uv = mul %u, %v : T
      %scaled = mul %sum, %uv : T
      yield %scaled : T
    }
    yield %total : T
  }
}

opsmith.def @quadratic_form<T: number>(%x: T[%m, %n], %a: T[%n, %n]) -> (%out: T[%m])
    doc "`x @ a @ x` for each row of `x`, as one sum." {
  map %out[%r] {
    %sum = reduce add over (%i < %n, %j < %n) : T {
      %u = load %x[%r, %i] : T
      %w = load %a[%i, %j] : T
      %v = load %x[%r, %j] : T
      %uw = mul %u, %w : T
      %term = mul %uw, %v : T
      yield %term : T
    }
    yield %sum : T
  }
}

opsmith.def @distances<T: number>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m, %n])
    doc "The squared distance of each row of `a` from each column of `b`, by way of their norms." {
  map %out[%i, %j] {
    %dot, %aa, %bb = reduce add, add, add over (%p < %k) : T, T, T {
      %x = load %a[%i, %p] : T
      %y = load %b[%p, %j] : T
      %xy = mul %x, %y : T
      %xx = mul %x, %x : T
      %yy = mul %y, %y : T
      yield %xy, %xx, %yy : T, T, T
    }
    %norms = add %aa, %bb : T
    %twice = add %dot, %dot : T
    %distance = sub %norms, %twice : T
    yield %distance : T
  }
}

opsmith.def @best_match<T: real>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m])
    doc "The greatest element in each row of `a @ b`." {
  map %out[%i] {
    %best = reduce max over (%j < %n) : T {
      %sum = reduce add over (%p < %k) : T {
        %x = load %a[%i, %p] : T
        %y = load %b[%p, %j] : T
        %xy = mul %x, %y : T
        yield %xy : T
      }
      yield %sum : T
    }
    yield %best : T
  }
}

opsmith.def @each_item<T: number>(%xs: list<%count, T[each %m, %k]>, %w: T[%k, %n])
    -> (%outs: list<%count, T[each %m, %n]>)
    doc "`x @ w` for each `x` of a list." {
  map %outs[%e][%i, %j] {
    %sum = reduce add over (%p < %k) : T {
      %x = load %xs[%e][%i, %p] : T
      %y = load %w[%p, %j] : T
      %xy = mul %x, %y : T
      yield %xy : T
    }
    yield %sum : T
  }
}

opsmith.def @two_layers<T: real>(%x: T[*%batch, %d], %up: T[%d, %h], %down: T[%h, %d])
    -> (%out: T[*%batch, %d])
    doc "`x + relu(x @ up) @ down`, one row at a time." {
  for (%b < %batch) {
    %hidden = temp T[%h]
    map %hidden[%j] {
      %sum = reduce add over (%p < %d) : T {
        %v = load %x[%b, %p] : T
        %w = load %up[%p, %j] : T
        %vw = mul %v, %w : T
        yield %vw : T
      }
      %zero = constant 0 : T
      %active = max %sum, %zero : T
      yield %active : T
    }
    map %out[at %b, %p] {
      %sum = reduce add over (%j < %h) : T {
        %v = load %hidden[%j] : T
        %w = load %down[%j, %p] : T
        %vw = mul %v, %w : T
        yield %vw : T
      }
      %own = load %x[%b, %p] : T
      %both = add %own, %sum : T
      yield %both : T
    }
  }
}

opsmith.def @attention<T: float>(%q: T[*%batch, %m, %d], %k: T[*%batch, %n, %d], %v: T[*%batch, %n, %d])
    -> (%out: T[*%batch, %m, %d])
    doc "`softmax(q @ k.mT) @ v`, one query at a time." {
  for (%b < %batch, %i < %m) {
    %scores = temp T[%n]
    %weights = temp T[%n]
    map %scores[%j] {
      %dot = reduce add over (%p < %d) : T {
        %x = load %q[%b, %i, %p] : T
        %y = load %k[%b, %j, %p] : T
        %xy = mul %x, %y : T
        yield %xy : T
      }
      yield %dot : T
    }
    %peak = reduce max over (%j < %n) : T {
      %s = load %scores[%j] : T
      yield %s : T
    }
    map %weights[%j] {
      %s = load %scores[%j] : T
      %below = sub %s, %peak : T
      %w = exp %below : T
      yield %w : T
    }
    %total = reduce add over (%j < %n) : T {
      %w = load %weights[%j] : T
      yield %w : T
    }
    map %out[at %b, at %i, %p] {
      %sum = reduce add over (%j < %n) : T {
        %w = load %weights[%j] : T
        %y = load %v[%b, %j, %p] : T
        %wy = mul %w, %y : T
        yield %wy : T
      }
      %mean = div %sum, %total : T
      yield %mean : T
    }
  }
}

opsmith.def @conv_transpose<T: number>(%x: T[%q, %f, %h, %w], %weight: T[%f, %c, %kh, %kw], %stride: index = 1)
    -> (%out: T[%q, %c, (%h - 1) * %stride + %kh, (%w - 1) * %stride + %kw])
    doc "A transposed convolution, as the scatter that a convolution's gradient is." {
  scatter add %out from 0 over (%e < %q, %o < %c, %g < %f, %i < %kh, %j < %kw, %y < %h, %z < %w) {
    %u = load %x[%e, %g, %y, %z] : T
    %v = load %weight[%g, %o, %i, %j] : T
    %uv = mul %u, %v : T
    put %uv at [%e, %o, %y * %stride + %i, %z * %stride + %j] : T
  }
}
