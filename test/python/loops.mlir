// Ops for test_loops.py.

opsmith.def @segments<T: number>(%x: T[%n], %firsts: i64[%m], %lasts: i64[%m]) -> (%out: T[%m]) {
  %out[%i] = sum(%x[%p] for %firsts[%i] <= %p < %lasts[%i])
}

opsmith.def @causal_convolution<T: number>(%x: T[%n], %y: T[%m]) -> (%out: T[%n]) {
  %out[%i] = sum(%x[%i - %j] * %y[%j] for %j <= %i)
}

opsmith.def @pairs<T: number>(%x: T[%n]) -> (%out: T[]) {
  %out[] = sum(%x[%i] * %x[%j] for %i < %n, %i < %j < %n)
}

opsmith.def @interior<T: number>(%x: T[%n]) -> (%out: T[]) {
  %out[] = sum(%x[%i + 1] for %i < %n - 2) + sum(%x[%i] for 3 <= %i < %n)
}

opsmith.def @transposed_spmv<T: number>(
    %values: T[%count], %columns: i32[%count], %offsets: i32[%ends], %x: T[%ends - 1], %n: index)
    -> (%out: T[%n]) {
  %out[%columns[%p]] += %values[%p] * %x[%i] for %i < %ends - 1, %offsets[%i] <= %p < %offsets[%i + 1]
}

opsmith.def @fibonacci(%n: index) -> (%out: ui64[%n], %next: ui64[]) {
  %a, %b = ui64(0), 1
  loop (%i < %n) {
    %out[%i] = %a
    %a, %b = %b, %a + %b
  }
  %next[] = %a
}

opsmith.def @substitute<T: float>(%upper: T[%n, %n], %b: T[%r, %n]) -> (%x: T[%r, %n]) {
  for (%e < %r) {
    loop reversed (%i < %n) {
      %x[%e, %i] = (%b[%e, %i] - sum(%upper[%i, %j] * %x[%e, %j] for %i < %j < %n)) / %upper[%i, %i]
    }
  }
}

opsmith.def @triangle_order(%n: index) -> (%out: i32[%n, %n]) {
  %count = 0
  loop reversed (%i < %n, %j <= %i) {
    %count += 1
    %out[%i, %j] = %count
  }
}

opsmith.def @diffuse<T: float>(%x: T[%n], %steps: index) -> (%out: T[%steps + 1, %n]) {
  %out[0, %i] = %x[%i]
  loop (1 <= %t <= %steps) {
    %out[%t, %i] = (%out[%t - 1, %i - 1] else 0 + %out[%t - 1, %i + 1] else 0) / 2
  }
}

opsmith.def @collatz(%x: i64[*%s]) -> (%out: i32[*%s]) {
  map %out[%i] {
    %v, %steps = %x[%i], 0
    if %v > 0 {
      while %v != 1 {
        %v = %v floordiv 2 if %v & 1 == 0 else 3 * %v + 1
        %steps += 1
      }
    } else if %v == 0 {
      %steps = -1
    } else {
      %steps = -2
    }
    yield %steps
  }
}

opsmith.def @compact<T: real>(%x: T[%m, %n]) -> (%out: T[%m, %n], %counts: i64[%m]) {
  for (%b < %m) {
    %count = 0
    loop (%i < %n) {
      if %x[%b, %i] > 0 {
        %out[%b, %count] = %x[%b, %i] else skip
        %count += 1
      }
    }
    %counts[%b] = %count
  }
}

opsmith.def @edit_distance(%a: ui8[%count, %m], %b: ui8[%count, %n]) -> (%out: i32[%count]) {
  for (%e < %count) {
    %row[%j <= %n] = i32(%j)
    loop (%i < %m) {
      %diagonal = %row[0]
      %row[0] = %i + 1
      loop (%j < %n) {
        %above = %row[%j + 1]
        %row[%j + 1] = min(%above + 1, %row[%j] + 1, %diagonal + i32(%a[%e, %i] != %b[%e, %j]))
        %diagonal = %above
      }
    }
    %out[%e] = %row[%n]
  }
}

opsmith.def @row_histograms<T: number>(%ids: ui8[%m, %n], %bins: index) -> (%out: T[%m, %bins]) {
  for (%b < %m) {
    %out[%b, %ids[%b, %i]] += 1 for %i < %n
  }
}

opsmith.def @sharpen<T: float>(%x: T[%m, %n], %times: index) -> (%out: T[%m, %n]) {
  for (%b < %m) {
    %row[%i < %n] = %x[%b, %i]
    %next = temp T[%n]
    loop (%t < %times) {
      call @softmax(%row) -> (%next)
      %row[%i] = 3 * %next[%i]
    }
    call @softmax(%row) -> (%out[at %b])
  }
}

opsmith.def @recurrent<T: number>(%x: T[%count, %s, %n], %w: T[%n, %n]) -> (%out: T[%count, %s, %n]) {
  loop (%t < %s) {
    %out[%b, %t, %j] = %x[%b, %t, %j] + sum(%out[%b, %t - 1, %p] else 0 * %w[%p, %j] for %p < %n)
  }
}

opsmith.def @running<T: number>(%x: T[%m, %n]) -> (%along: T[%m, %n], %up: T[%m, %n]) {
  %along[%i, %j] = scan(%x[%i, %j] along %j) - %x[%i, %j]
  %up[%i, %j] = scan(%x[%i, %j] along reversed %i)
}

opsmith.def @flat_sum<T: number>(%x: T[*%s]) -> (%out: T[*%s]) {
  %out[%i] = scan(%x[%i] along %i)
}

opsmith.def @called_flat_sum<T: number>(%x: T[%m, %n]) -> (%out: T[%m, %n]) {
  call @flat_sum(%x) -> (%out)
}

opsmith.func @latest(%old, %new) = %new if %new != 0 else %old

opsmith.def @fill_forward<T: integer>(%x: T[%n]) -> (%out: T[%n], %peaks: T[%n]) {
  %out[%i], %peaks[%i] = scan(%x[%i] along %i by @latest from 0), scan(%x[%i] along %i by max)
}

opsmith.def @factorials(%x: f64[%n]) -> (%by_product: f64[%n], %by_loop: f64[%n], %wrapped: i64[%n]) {
  %by_product[%i] = %x[%i] / prod(%k for 1 <= %k <= %i)
  %f = 1
  loop (%i < %n) {
    if %i > 0 { %f *= %i }
    %by_loop[%i] = %x[%i] / %f
    %wrapped[%i] = %f
  }
}

opsmith.def @restart_rows<T: [f16, f32]>(%x: T[%k, %m], %y: inout T[%n, %m]) {
  for (%i < %k) {
    scatter add %y from 1 over (%j < %m) { put %x[%i, %j] at [%i, %m - 1 - %j] else skip }
  }
}

opsmith.def @scatter_backwards<T: [f16, f32]>(%x: T[%n, %m], %ids: i64[%m]) -> (%y: T[%n, %m]) {
  loop reversed (%t < %n) {
    %y[%t, %ids[%j]] += %x[%t, %j] for %j < %m
  }
}

opsmith.def @copy_and_clear_ahead(%x: f32[%n], %y: inout f32[%n]) {
  loop (%t < %n) {
    %y[%t] = %x[%t]
    %y[%t + 1] = 0 else skip
  }
}

opsmith.def @count_if_few(%counts: i64[%n]) -> (%y: f32[%n]) {
  for (%i < %n) {
    %s = f32(0)
    if %counts[%i] < 5 {
      loop (%t < %counts[%i], %u <= %t) { %s += 1 }
    }
    %y[%i] = %s
  }
}

opsmith.def @short_temp(%x: f32[%n], %k: index) -> (%y: f32[]) {
  %t = temp f32[%n]
  for (%i < %k) {
    %j = %i
    if %x[%i] else 0 > 0 { %t[%j] = %x[%j] }
  }
  %y[] = sum(%t[%j] else 0 for %j < %k)
}

// Every row of an item adds to all of its `%w`, and every row of the batch to `%total` and `%bins`.
opsmith.def @shared_sums<T: float>(%x: T[%items, %m, %k], %g: T[%items, %m, %n], %ids: i64[%m])
    -> (%peaks: T[%items, %m], %w: T[%items, %k, %n], %total: T[%n], %bins: T[4]) {
  for (%e < %items, %i < %m) {
    %peak = max(%g[%e, %i, %j] for %j < %n)
    %peaks[%e, %i] = %peak
    %shifted[%j < %n] = %g[%e, %i, %j] - %peak
    %w[%e, %p, %j] += %x[%e, %i, %p] * %shifted[%j] for %p < %k, %j < %n
    %total[%j] += %shifted[%j] for %j < %n
    %bins[%ids[%i]] += %x[%e, %i, %p] for %p < %k
  }
}
