// Ops for test_formulas.py.

opsmith.def @precedence(%a: i64[%n], %b: i64[%n]) -> (%out: i64[%n, 8]) {
  for (%i < %n) {
    %u, %v = %a[%i], %b[%i]
    %out[%i, 0] = %u - %v - 3 + %u * -%v
    %out[%i, 1] = -%u ** 2 + 2 ** 3 ** 2
    %out[%i, 2] = %u | %v ^ 5 & %u + 1 << 2
    %out[%i, 3] = ~%u >> 1
    %out[%i, 4] = %u floordiv %v * 3 + %u % 5 - %v mod -3
    %out[%i, 5] = 1 if -2 < %u <= %v else 2 if %u != 3 else 3
    %out[%i, 6] = i64(not %u > 0 or %v > 0 and %u == -1)
    %out[%i, 7] = min(%u, %v, 2) + abs(%u - %v)
  }
}

opsmith.def @as_typed<T: float>(%x: T[%h,], %eps: T = 1e-2, %gain: T = .5,) -> (%out: T[%h-1],)
    require %h != 3 and %h % 7 != 6, "unlucky" {
  %out[%i] = (%x[%i+1]-%x[%h-%i-1])*%gain + 25E-2 + max(%eps, 1., ); // Not a division.
}

opsmith.def @waits<T: float>(%x: T[%n]) -> (%same: T[%n], %wide: f64[%n], %whole: i32[%n]) {
  %third = 1 / 3 + %n / 7
  %same[%i], %wide[%i], %whole[%i] = %x[%i] * %third, %third, i32(%third * %i) + (1 << %i mod 4)
}

opsmith.def @wide_subscript(%x: i8[%n], %ids: ui8[%m]) -> (%out: i8[%m], %fits: i1[%m]) {
  %out[%i], %fits[%i] = %x[%ids[%i] * 3 + 1], %ids[%i] < %n
}

opsmith.def @root_two<T: inexact>(%x: T[%n]) -> (%out: T[%n]) {
  %out[%i] = %x[%i] * sqrt(2)
}

opsmith.def @shares<T: float>(%x: T[%n]) -> (%out: T[%n], %total: T[]) {
  %sum = sum(%x[%i] for %i < %n)
  %first = %x[0] else 1
  %out[%i] = %x[%i] / %sum + %first
  %total[] = %sum
}

opsmith.def @shift_in_place<T: number>(%x: inout T[%n]) {
  %last = %x[%n - 1] else 0
  %x[%i] += %last
}

opsmith.def @guarded<T: number>(%x: T[%n], %k: index) -> (%out: T[%n]) {
  %out[%i] = %x[%i - %k] if %i >= 2 and %x[%i - 2] > 0 else %x[%i + 1] if %i < %n - 1 else 7
}

opsmith.def @every_third<T: number>(%x: T[%m], %n: index) -> (%out: T[%n]) {
  %out[%i] = %x[%i - 3] if %i mod 3 == 0 and %i != 0 else 0
}

opsmith.def @padded_lookup<T: number>(%table: T[%n], %ids: i32[%m]) -> (%out: T[%m]) {
  %out[%i] = %table[%ids[%i]] if %ids[%i] >= 0 else 0
}

opsmith.def @lower<T: number>(%x: T[%n, %n]) -> (%out: T[%n, %n]) {
  for (%i < %n) {
    %out[%i, %j <= %i] = %x[%i, %j]
  }
}

opsmith.def @interleave<T: number>(%a: T[%n], %b: T[%n]) -> (%out: T[3 * %n]) {
  for (%i < %n) {
    %out[3 * %i + 1] = %a[%i] + %b[%i]
  }
}

opsmith.def @swap_columns<T: number>(%x: T[%n, 2]) -> (%out: T[%n, 2]) {
  %out[%i, 0], %out[%i, 1] = %x[%i, 1], %x[%i, 0]
}

opsmith.def @positions<T: number>(%x: T[*%s], %table: T[%n]) -> (%out: T[*%s]) {
  %out[%i] = %x[%i] + %i + %table[%i mod %n]
}

opsmith.def @called_positions<T: number>(%x: T[*%s, %m], %table: T[%n]) -> (%out: T[*%s, %m]) {
  call @positions(%x, %table) -> (%out)
}

opsmith.def @stencil<T: number>(%x: T[%h, %w], %row: index) -> (%out: T[%h, %w], %taps: T[3]) {
  %weights = [[1, 2, 1], [0, 4, 0], [3, 0, 5],]
  %out[%i, %j] = %weights[1, 1] + sum(%weights[%p, %q] * %x[%i + %p - 1, %j + %q - 1] else 0
                                      for %p < 3, %q < 3)
  %taps[%q] = %weights[%row, %q]
}

opsmith.def @summaries<T: real>(%x: T[%m, %n]) -> (%counts: i64[%m, 4], %flags: i1[%m, 2], %sums: T[%m]) {
  for (%i < %m) {
    %counts[%i, 0] = argmax(%x[%i, %j] for %j < %n)
    %counts[%i, 1] = argmin(%x[%i, %j] for %j < %n)
    %counts[%i, 2] = sum(%x[%i, %j] > 1 for %j < %n)
    %counts[%i, 3] = argmax(%x[%i, %j] for 1 <= %j < %n if %j mod 2 == 1)
    %flags[%i, 0], %flags[%i, 1] = any(%x[%i, %j] > 1 for %j < %n), all(%x[%i, %j] > -2 for %j < %n)
    %sums[%i] = sum(%x[%i, %j - 1] for %j < %n if %j > 0)
  }
}

opsmith.def @log_sum_exp<T: float>(%x: T[%m, %n]) -> (%out: T[%m]) {
  map %out[%i] {
    %peak, %total = reduce(%x[%i, %j], 1 for %j < %n by @rescale from -inf, 0)
    yield %peak + log(%total)
  }
}

opsmith.func @rescale(%p, %s, %q, %t) {
  %peak = max(%p, %q)
  return %peak, %s * exp(%p - %peak) + %t * exp(%q - %peak)
}

opsmith.def @mixed<T: float>(%x: T[%n], %by: T) -> (%out: T[%n]) {
  %t = temp T[%n]
  map %t[%i] {
    %v = load %x[%i] : T
    %twice = %v * 2
    %next = %i + 1
    %w = load %x[%next] else %twice : T
    %sum = add %twice, %w : T
    yield %sum : T
  }
  %half = 0.5
  call @affine(%t, %by, %half, %n - %n) -> (%out)
}

opsmith.def private @affine<T: float>(%x: T[%n], %a: T, %b: T, %k: index) -> (%out: T[%n]) {
  %out[%i] = %a * %x[%i + %k] + %b
}

opsmith.def @words(%key: ui64, %first: ui64) -> (%out: ui32[4]) {
  %out[0], %out[1], %out[2], %out[3] = @philox(%first, %key)
}

opsmith.def @positive_bins(%x: i32[%n], %count: index) -> (%out: i32[%count]) {
  %out[%x[%i]] -= 1 for %i < %n if %x[%i] > 0
}
