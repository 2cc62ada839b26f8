// Matrix products, in the many ways that a formula may come to them. None is written for speed, and
// each is tiled as `matmul` is. docs/reference/benchmarks.md has their times.

opsmith.def @in_for<T: number>(%a: T[%q, %m, %k], %b: T[%q, %k, %n]) -> (%out: T[%q, %m, %n])
    doc "One product for each item of a batch." {
  for (%e < %q) {
    call @matmul(%a[at %e], %b[at %e]) -> (%out[at %e])
  }
}

opsmith.def @by_element<T: number>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m, %n])
    doc "A loop over the elements of the product." {
  for (%j < %n, %i < %m) {
    %out[%i, %j] = sum(%a[%i, %p] * %b[%p, %j] for %p < %k)
  }
}

opsmith.def @accumulate<T: number>(%c: inout T[%m, %n], %a: T[%m, %k], %b: T[%k, %n])
    doc "`c += a @ b`, one term at a time." {
  %c[%i, %j] += %a[%i, %p] * %b[%p, %j] for %i < %m, %p < %k, %j < %n
}

opsmith.def @weighted<T: number>(%a: T[%m, %k], %b: T[%k, %n], %w: T[%k], %scale: T[%m, %n])
    -> (%out: T[%m, %n])
    doc "`-scale * ((a * w) @ b)`, with everything inside the sum." {
  %out[%i, %j] = sum(%scale[%i, %j] * -(%a[%i, %p] * %b[%p, %j] * %w[%p]) for %p < %k)
}

opsmith.def @divided<T: inexact>(%a: T[%m, %k], %b: T[%k, %n], %by: T) -> (%out: T[%m, %n])
    doc "`a @ b / by`, with each term divided." {
  %out[%i, %j] = sum(%a[%i, %p] * %b[%p, %j] / %by for %p < %k)
}

opsmith.def @commutator<T: number>(%a: T[%n, %n], %b: T[%n, %n]) -> (%out: T[%n, %n])
    doc "`a @ b - b @ a`, as one sum." {
  %out[%i, %j] = sum(%a[%i, %p] * %b[%p, %j] - %b[%i, %p] * %a[%p, %j] for %p < %n)
}

opsmith.def @gated<T: number>(%x: T[%m, %k], %gate: T[%k, %n], %up: T[%k, %n]) -> (%out: T[%m, %n])
    doc "`(x @ gate) * (x @ up)`, from one reduction with two values." {
  map %out[%i, %j] {
    %g, %u = sum(%x[%i, %p] * %gate[%p, %j], %x[%i, %p] * %up[%p, %j] for %p < %k)
    yield %g * %u
  }
}

opsmith.def @over_heads<T: number>(%a: T[%h, %m, %k], %b: T[%h, %k, %n]) -> (%out: T[%m, %n])
    doc "The sum of `a[e] @ b[e]`, as a sum of sums." {
  %out[%i, %j] = sum(sum(%a[%e, %i, %p] * %b[%e, %p, %j] for %p < %k) for %e < %h)
}

opsmith.def @scaled_groups<T: number>(%a: T[%g, %m, %k], %b: T[%g, %k, %n], %row_scale: T[%g, %m],
                                      %column_scale: T[%g, %n]) -> (%out: T[%m, %n])
    doc "A product whose groups of terms each have their own scales, as quantized weights do." {
  %out[%i, %j] = sum(sum(%a[%e, %i, %p] * %b[%e, %p, %j] for %p < %k) *
                     (%row_scale[%e, %i] * %column_scale[%e, %j]) for %e < %g)
}

opsmith.def @quadratic_form<T: number>(%x: T[%m, %n], %a: T[%n, %n]) -> (%out: T[%m])
    doc "`x @ a @ x` for each row of `x`, as one sum." {
  %out[%r] = sum(%x[%r, %i] * %a[%i, %j] * %x[%r, %j] for %i < %n, %j < %n)
}

opsmith.def @distances<T: number>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m, %n])
    doc "The squared distance of each row of `a` from each column of `b`, by way of their norms." {
  map %out[%i, %j] {
    %dot, %aa, %bb = sum(%a[%i, %p] * %b[%p, %j], %a[%i, %p] ** 2, %b[%p, %j] ** 2 for %p < %k)
    yield %aa + %bb - (%dot + %dot)
  }
}

opsmith.def @best_match<T: real>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m])
    doc "The greatest element in each row of `a @ b`." {
  %out[%i] = max(sum(%a[%i, %p] * %b[%p, %j] for %p < %k) for %j < %n)
}

opsmith.def @each_item<T: number>(%xs: list<%count, T[each %m, %k]>, %w: T[%k, %n])
    -> (%outs: list<%count, T[each %m, %n]>)
    doc "`x @ w` for each `x` of a list." {
  %outs[%e][%i, %j] = sum(%xs[%e][%i, %p] * %w[%p, %j] for %p < %k)
}

opsmith.def @two_layers<T: real>(%x: T[*%batch, %d], %up: T[%d, %h], %down: T[%h, %d])
    -> (%out: T[*%batch, %d])
    doc "`x + relu(x @ up) @ down`, one row at a time." {
  for (%b < %batch) {
    %hidden[%j < %h] = max(sum(%x[%b, %p] * %up[%p, %j] for %p < %d), 0)
    %out[%b, %p] = %x[%b, %p] + sum(%hidden[%j] * %down[%j, %p] for %j < %h)
  }
}

opsmith.def @attention<T: float>(%q: T[*%batch, %m, %d], %k: T[*%batch, %n, %d], %v: T[*%batch, %n, %d])
    -> (%out: T[*%batch, %m, %d])
    doc "`softmax(q @ k.mT) @ v`, one query at a time." {
  for (%b < %batch, %i < %m) {
    %scores[%j < %n] = sum(%q[%b, %i, %p] * %k[%b, %j, %p] for %p < %d)
    %peak = max(%scores[%j] for %j < %n)
    %weights[%j < %n] = exp(%scores[%j] - %peak)
    %total = sum(%weights[%j] for %j < %n)
    %out[%b, %i, %p] = sum(%weights[%j] * %v[%b, %j, %p] for %j < %n) / %total
  }
}

opsmith.def @conv_transpose<T: number>(%x: T[%q, %f, %h, %w], %weight: T[%f, %c, %kh, %kw], %stride: index = 1)
    -> (%out: T[%q, %c, (%h - 1) * %stride + %kh, (%w - 1) * %stride + %kw])
    doc "A transposed convolution, as the scatter that a convolution's gradient is." {
  %out[%e, %o, %y * %stride + %i, %z * %stride + %j] += %x[%e, %g, %y, %z] * %weight[%g, %o, %i, %j]
      for %e < %q, %o < %c, %g < %f, %i < %kh, %j < %kw, %y < %h, %z < %w
}
