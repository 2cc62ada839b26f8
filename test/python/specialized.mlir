// Ops for test_specialize.py.

opsmith.def @filter<T: [f32, i32]>(%x: T[%n], %w: T[%k]) -> (%y: T[%n - %k + 1])
    specialize %k for 3, 40 {
  %y[%i] = sum(%w[%p] * %x[%i + %p] for %p < %k)
}

opsmith.def @filter2d(%x: f32[%h, %w], %taps: f32[%kh, %kw]) -> (%y: f32[%h, %w])
    specialize %kh, %kw for [3, 3], [1, 5] {
  %y[%i, %j] = sum(%taps[%a, %b] * %x[%i + %a - %kh floordiv 2, %j + %b - %kw floordiv 2] else 0
                   for %a < %kh, %b < %kw)
}

opsmith.def @pool(%x: f32[%n], %radius: index) -> (%y: f32[%n floordiv %k])
    let %k = 2 * %radius + 1
    require 0 <= %radius and %radius != 4, "the radius is wrong"
    specialize %radius {
  %y[%i] = max(%x[%i * %k + %p] for %p < %k)
}

opsmith.def @shift(%x: i32[%n], %by: index) -> (%y: i32[%n]) specialize %by for -2, 0 {
  %y[%i] = %x[%i + %by] else -1 + %by
}

opsmith.def @third(%x: f32[%n, %c]) -> (%y: f32[%n]) specialize %c for 2, 3 {
  %y[%i] = %x[%i, 2]
}

opsmith.def @calls_filter(%x: f32[%n], %w: f32[%k]) -> (%y: f32[%n - %k + 1]) {
  call @filter(%x, %w) -> (%y)
}

// The two overloads differ, against the rule, so that a test can tell which one ran.
opsmith.def @which(%x: f32[%n]) -> (%y: f32[%n]) shortcut when %n <= 4 {
  %y[%i] = %x[%i] + 1
}

opsmith.def @which(%x: f32[%n]) -> (%y: f32[%n]) {
  %y[%i] = %x[%i] + 2
}

opsmith.def @calls_which(%x: f32[%n]) -> (%y: f32[%n]) {
  call @which(%x) -> (%y)
}
