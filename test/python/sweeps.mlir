// Loops over keys that a GPU runs as sweeps, and some that it must not.

opsmith.def @normalized_first<T: float>(%q: T[*%batch, %m, %d], %k: T[*%batch, %n, %d],
    %v: T[*%batch, %n, %c], %bias: T[%m, %n]) -> (%out: T[*%batch, %m, %c], %lse: T[*%batch, %m]) {
  for (%e < %batch, %i < %m) {
    %scaled[%p < %d] = %q[%e, %i, %p] / 4
    %s[%j < %n] = sum(%scaled[%p] * %k[%e, %j, %p] for %p < %d) + %bias[%i, %j]
    %peak = max(%s[%j] for %j < %n)
    %total = sum(exp(%s[%j] - %peak) for %j < %n)
    %lse[%e, %i] = %peak + log(%total)
    %share[%j < %n] = exp(%s[%j] - %peak) / %total
    %out[%e, %i, %p] = sum(%share[%j] * %v[%e, %j, %p] for %j < %n)
  }
}

opsmith.def @with_sink<T: float>(%q: T[%m, %d], %k: T[%n, %d], %v: T[%n, %d], %sink: T,
    %starts: i64[%m], %ends: i64[%m]) -> (%out: T[%m, %d]) {
  for (%i < %m) {
    %first, %end = max(%starts[%i], 0), min(%ends[%i], %n)
    %s[%first <= %j < %end] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %peak = max(%sink, max(%s[%j] for %first <= %j < %end))
    %total = exp(%sink - %peak) + sum(exp(%s[%j] - %peak) for %first <= %j < %end)
    %out[%i, %p] = sum(exp(%s[%j] - %peak) * %v[%j, %p] for %first <= %j < %end) / %total
  }
}

opsmith.def @without_softmax<T: float>(%q: T[%n, %d], %k: T[%n, %d], %v: T[%n, %c])
    -> (%out: T[%n, %c]) {
  %out[%i, %e] = sum(tanh(sum(%q[%i, %p] * %k[%j, %p] for %p < %d)) * %v[%j, %e] for %j <= %i)
}

opsmith.def @best_match<T: float>(%q: T[%m, %d], %k: T[%n, %d]) -> (%out: T[%m]) {
  %out[%i] = max(sum(%q[%i, %p] * %k[%j, %p] for %p < %d) for %j < %n)
}

opsmith.def @rank_of_label<T: float>(%q: T[%m, %d], %k: T[%n, %d], %labels: i64[%m])
    -> (%out: T[%m]) {
  for (%i < %m) {
    %s[%j < %n] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %own = %s[%labels[%i]]
    %out[%i] = sum(T(1) if %s[%j] > %own else 0 for %j < %n)
  }
}

opsmith.gradient @with_sink_grad of @with_sink
opsmith.gradient @without_softmax_grad of @without_softmax
opsmith.gradient @best_match_grad of @best_match

opsmith.def @widened_match<T: float>(%q: T[%m, %d], %k: T[%n, %d]) -> (%out: f32[%m]) {
  %out[%i] = max(sum(f32(%q[%i, %p]) * f32(%k[%j, %p]) for %p < %d) for %j < %n)
}

opsmith.def @weighted_match<T: float>(%q: T[%m, %d], %k: T[%n, %d], %w: T[%d]) -> (%out: T[%m]) {
  for (%i < %m) {
    %scaled[%j < %n] = sum(%q[%i, %p] * %w[%p] * %k[%j, %p] for %p < %d) * %w[0]
    %s[%j < %n] = %scaled[%j] + T(%j) / 99
    %out[%i] = max(%s[%j] for %j < %n) + sum(%scaled[%j] ** 2 for %j < %n) / 999
  }
}

opsmith.def @log_sum_exp<T: float>(%q: T[%m, %d], %k: T[%n, %d]) -> (%out: T[%m]) {
  for (%i < %m) {
    %s[%j < %n] = sum(%q[%i, %p] * %k[%j, %p] for %p < %d)
    %peak = max(%s[%j] for %j < %n)
    %shift = 0 if isinf(%peak) else %peak
    %out[%i] = %shift + log(sum(exp(%s[%j] - %shift) for %j < %n))
  }
}

opsmith.gradient @widened_match_grad of @widened_match(%q, %k)
opsmith.gradient @weighted_match_grad of @weighted_match(%q, %k)
