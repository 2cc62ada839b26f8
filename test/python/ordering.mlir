// Loops whose meaning a careless reordering would change. See test_ordering.py.

opsmith.def @restarted(%x: f32[%g, %c]) -> (%y: f32[(%g, %c)]) {
  loop (%i < %g) {
    scatter add %y from 7 over (%j < %c) {
      put %x[%i, %j] at [%i * %c + %j]
    }
  }
}

opsmith.def @guarded_by_data(%x: f32[%n], %z: f32[%m]) -> (%y: f32[%n], %sum: f32[]) {
  %total = f32(0)
  loop (%i < %n) {
    %v = %x[%i] * 2
    %y[%i] = %v
    if %v > 0 {
      %total += %z[%i]
    }
  }
  %sum[] = %total
}

opsmith.def @skipped(%x: f32[%n], %k: index) -> (%y: f32[]) {
  %total = f32(1)
  if %k < 100 {
    loop (%i < %k) {
      %total += sin(f32(%i))
    }
  }
  %y[] = %total
}

opsmith.def @skipped_exchange(%x: f32[%n], %k: index) -> (%y: f32[%n], %sum: f32[]) {
  %y[%i] = 1
  %total = f32(0)
  if %k <= %n {
    loop (%i < %k) {
      %total += %y[%i]
      %y[%i] = %x[%i]
    }
  }
  %sum[] = %total
}

opsmith.def @last_three(%x: f32[%n], %k: index) -> (%y: f32[3], %sum: f32[]) {
  %total = f32(0)
  loop (max(%k - 3, 0) <= %i < %k) {
    %v = exp(f32(%i - %k))
    %y[%k - 1 - %i] = %v * 2
    %total += %v
  }
  %sum[] = %total
}

opsmith.def @read_unguarded(%x: f32[%n], %ids: i64[%n]) -> (%y: f32[2]) {
  loop (%i < %n) {
    %y[%ids[%i]] = %y[%ids[%i]] + %x[%i] else skip
  }
}

opsmith.def @zero_plus_max(%x: f32[%n, %m]) -> (%y: f32[%n]) {
  loop (%i < %n) {
    %y[%i] = 0 + max(%x[%i, %j] for %j < %m)
  }
}

opsmith.def @wrapping_step(%x: f32[%n], %w: i64[%m]) -> (%y: f32[%n]) {
  %k = index(sum(%w[%j] for %j < %m))
  loop reversed (%i < %n) {
    loop (%j < 1) {
      %y[%i * max(%k, 1) + %j] = %x[%i] else skip
    }
  }
}

opsmith.def @offset_windows(%x: f32[%n, %m]) -> (%y: f32[2 * %n + %m], %z: f32[%m]) {
  for (1 <= %i < %n) {
    %y[2 * %i + %j] += %x[%i, %j] for 2 <= %j < %m
  }
  for (2 <= %i < %n) {
    %z[min(%j + 1, %m - 1)] += %x[%i, %j] for 1 <= %j < %m
  }
}

opsmith.def @index_after_branch(%x: f32[%n]) -> (%y: f32[%n]) {
  if %x[0] > 0 {
    %at = 0
    loop (%i < %n) {
      %at = %i if %x[%i] > 1 else %at
    }
    %y[%at] = 5 else skip
  }
}

opsmith.def @padded_by_if<T: [f32, i32]>(%x: T[%c, %n], %w: T[%f, %c, %k]) -> (%y: T[%f, %n]) {
  loop (%o < %f, %p < %c, %tap < %k, %i < %n) {
    if %i + %tap > 0 and not %i + %tap - %n >= 1 {
      %y[%o, %i] += %w[%o, %p, %tap] * %x[%p, %i + %tap - 1]
    }
  }
}

opsmith.def @nearest_sums(%x: f32[%n, %d], %centers: f32[%k, %d]) -> (%sums: f32[%k, %d]) {
  loop (%i < %n) {
    %best = argmin(sum(abs(%x[%i, %p] - %centers[%j, %p]) for %p < %d) for %j < %k)
    loop (%p < %d) {
      %sums[%best, %p] += %x[%i, %p] else skip
    }
  }
}

opsmith.def @neighbours_by_if(%x: f32[%n], %k: index) -> (%y: f32[%n], %z: f32[%n]) {
  loop (%i < %n) {
    %total, %own = f32(0), %x[%i]
    if %i > 0 {
      %total += %x[%i - 1]
      %own += %x[%i - 1]
    }
    if %i + %k < %n {
      %total += %x[%i + %k]
    }
    %y[%i], %z[%i] = %total, %own
  }
}
