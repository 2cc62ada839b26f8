// Ops for test_fast_paths.py and test_fast_products.py.

//===--- Lockstep ---------------------------------------------------------===//

opsmith.def @recurrence<T: number>(%x: T[%m, %n], %gain: T[%m]) -> (%out: T[%m, %n], %last: T[%m]) {
  for (%b < %m) {
    %state = T(0)
    loop (%t < %n) {
      %state = %x[%b, %t] - %gain[%b] * %state
      %out[%b, %t] = %state
    }
    %last[%b] = %state
  }
}

opsmith.def @gcd(%a: i32[*%s], %b: i32[*%s]) -> (%out: i32[*%s]) {
  map %out[%i] {
    %u, %v = %a[%i], %b[%i]
    while %v != 0 {
      %u, %v = %v, %u mod %v
    }
    yield %u
  }
}

opsmith.def @halvings(%x: f32[*%s]) -> (%counts: i32[*%s], %left: f32[*%s]) {
  map %counts[%i], %left[%i] {
    %v, %count = %x[%i], i32(0)
    while %v > 1 and %count < 20 {
      %v = %v / 2
      %count += 1
    }
    yield %count, %v
  }
}

opsmith.def @prefix_horner(%x: i32[%m, %n], %lengths: i64[%m]) -> (%out: i32[%m]) {
  for (%b < %m) {
    %v = i32(1)
    loop (%t < min(%lengths[%b], %n)) {
      %v = 3 * %v + %x[%b, %t]
    }
    %out[%b] = %v
  }
}

opsmith.def @sort_rows<T: real>(%x: T[%m, %n]) -> (%out: T[%m, %n]) {
  for (%b < %m) {
    %row[%i < %n] = %x[%b, %i]
    loop (%i < %n) {
      loop (%i < %j < %n) {
        %row[%i], %row[%j] = min(%row[%i], %row[%j]), max(%row[%i], %row[%j])
      }
    }
    %out[%b, %i] = %row[%i]
  }
}

opsmith.def @depthwise<T: number>(%x: T[%q, %c, %h, %w], %taps: T[%c, %k, %k], %stride: index)
    -> (%out: T[%q, %c, %h ceildiv %stride, %w ceildiv %stride])
    require %stride > 0, "the stride must be positive" {
  %out[%e, %o, %i, %j] = sum(
      %taps[%o, %a, %b] * %x[%e, %o, %i * %stride + %a - %k floordiv 2,
                             %j * %stride + %b - %k floordiv 2] else 0 for %a < %k, %b < %k)
}

opsmith.def @dilate<T: real>(%x: T[%h, %w], %k: index) -> (%out: T[%h, %w])
    require %k > 0, "the window must not be empty" {
  %out[%i, %j] = max(%x[%i + %a - 1, %j + %b - 1] else 0 for %a < %k, %b < %k)
}

//===--- Tile fusion ------------------------------------------------------===//

opsmith.def @stencil_chain<T: number>(%x: T[%h, %w]) -> (%out: T[%h, %w]) {
  %a[%i < %h, %j < %w] = %x[%i, %j - 1] else 0 + 2 * %x[%i, %j] - %x[%i, %j + 1] else 0
  %b[%i < %h, %j < %w] = %a[%i - 1, %j] else 1 + %a[%i, %j] * 3 + %a[%i + 2, %j + 1] else 2
  %out[%i, %j] = %b[%i - 1, %j - 2] else 0 - %b[%i + 1, %j] else 3 + %a[%i, %j] + %b[%i, %j]
}

opsmith.def @box_blur<T: number>(%x: T[%q, %h, %w], %k: index)
    -> (%out: T[%q, %h - %k + 1, %w - %k + 1]) {
  %rows[%e < %q, %i < %h, %j < %w - %k + 1] = sum(%x[%e, %i, %j + %p] for %p < %k)
  %out[%e, %i, %j] = sum(%rows[%e, %i + %p, %j] for %p < %k)
}

opsmith.def @shrink<T: number>(%x: T[%h, %w]) -> (%out: T[%h ceildiv 2, %w ceildiv 2]) {
  %t[%i < %h, %j < %w] = %x[%i, %j - 1] else 0 + 2 * %x[%i, %j] + %x[%i, %j + 1] else 0
  %out[%i, %j] = %t[2 * %i - 1, 2 * %j] else 0 + %t[2 * %i, 2 * %j] + %t[2 * %i + 1, 2 * %j] else 0
}

opsmith.def @smooth_in_place<T: number>(%x: inout T[%h, %w]) {
  %t[%i < %h, %j < %w] = %x[%i - 1, %j] else 0 + %x[%i, %j] + %x[%i + 1, %j] else 0
  %x[%i, %j] = %t[%i - 1, %j] else 0 + %t[%i, %j + 1] else 0 + %t[%i + 1, %j] else 0
}

//===--- Records and tables -----------------------------------------------===//

opsmith.def @mix_colors<T: number>(%x: T[%h, %w, 3], %m: T[3, 3]) -> (%out: T[%h, %w, 3]) {
  %out[%i, %j, %c] = sum(%m[%c, %p] * %x[%i, %j, %p] for %p < 3)
}

opsmith.def @gray<T: number>(%x: T[%h, %w, 3]) -> (%out: T[%h, %w]) {
  %out[%i, %j] = %x[%i, %j, 0] + 2 * %x[%i, %j, 1] + 3 * %x[%i, %j, 2]
}

opsmith.def @green<T: number>(%x: T[%h, %w, 3]) -> (%out: T[%h, %w]) {
  %out[%i, %j] = %x[%i, %j, 1] + %x[%i, %j + 1, 0] else 1
}

opsmith.def @swizzle<T: number>(%x: inout T[%h, %w, 4]) {
  %x[%i, %j, 0], %x[%i, %j, 1], %x[%i, %j, 2], %x[%i, %j, 3] =
      %x[%i, %j, 2], %x[%i, %j, 1], %x[%i, %j, 0], %x[%i, %j, 3] + 1
}

opsmith.def @resize<T: number>(%x: T[%h, %w], %m: index, %n: index) -> (%out: T[%m, %n]) {
  %out[%i, %j] = %x[%i * %h floordiv max(%m, 1), %j * %w floordiv max(%n, 1)] else 0
}

opsmith.def @modulate<T: float>(%x: T[%m, %n], %f: T) -> (%out: T[%m, %n]) {
  %out[%i, %j] = %x[%i, %j] * cos(T(%j) * %f) + sin(T(%i) * %f)
}

//===--- Scatters ---------------------------------------------------------===//

opsmith.def @histogram(%x: ui8[%n]) -> (%counts: f32[256]) {
  %counts[%x[%i]] += 1 for %i < %n
}

opsmith.def @add_to_bins<T: number>(%bins: inout T[%k], %ids: i32[%n], %x: T[%n]) {
  %bins[%ids[%i]] += %x[%i] for %i < %n
}

opsmith.def @peak_of_bins<T: real>(%bins: inout T[%k], %ids: i32[%n], %x: T[%n]) {
  scatter max %bins over (%i < %n) { put %x[%i] at [%ids[%i]] else skip }
}

opsmith.def @last_of_bins<T: real>(%bins: inout T[%k], %ids: i32[%n], %x: T[%n]) {
  scatter set %bins over (%i < %n) { put %x[%i] at [%ids[%i]] else skip }
}

//===--- Ragged products --------------------------------------------------===//

// Row i sums over the keys from firsts[i] up to lasts[i].
opsmith.def @ranged(%q: f32[%m, %d], %k: f32[%n, %d], %v: f32[%n, %d], %firsts: i64[%m],
                    %lasts: i64[%m]) -> (%out: f32[%m, %d]) {
  for (%i < %m) {
    %scores[max(%firsts[%i], 0) <= %j < min(%lasts[%i], %n)] =
        sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %out[%i, %p] = sum(%scores[%j] * %v[%j, %p] for max(%firsts[%i], 0) <= %j < min(%lasts[%i], %n))
  }
}

opsmith.def @causal(%q: f32[%m, %d], %k: f32[%m, %d], %v: f32[%m, %d]) -> (%out: f32[%m, %d]) {
  for (%i < %m) {
    %scores[%j <= %i] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %out[%i, %p] = sum(%scores[%j] * %v[%j, %p] for %j <= %i)
  }
}

opsmith.def @banded(%a: f32[%m, %m], %v: f32[%m, %d], %width: index) -> (%out: f32[%m, %d]) {
  %out[%i, %p] = sum(%a[%i, %j] * %v[%j, %p] for max(%i - %width + 1, 0) <= %j <= %i)
}

//===--- Dot products -----------------------------------------------------===//

opsmith.def @integer_linear<A: [i8, ui8, i16], B: [i8, ui8, i16]>(%x: A[%m, %k], %w: B[%n, %k])
    -> (%out: i32[%m, %n]) {
  %out[%i, %j] = sum(i32(%x[%i, %p]) * i32(%w[%j, %p]) for %p < %k)
}

opsmith.def @linear<T: [bf16, f32, f64]>(%x: T[%m, %k], %w: T[%n, %k]) -> (%out: T[%m, %n]) {
  %out[%i, %j] = sum(%x[%i, %p] * %w[%j, %p] for %p < %k)
}
