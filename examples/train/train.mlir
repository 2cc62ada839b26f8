// The layers of a transformer, other than its embeddings and its linear layers. These are only the
// forward formulas. Opsmith derives each gradient when train.py first needs it.

opsmith.def @layer_norm<T: float>(
    %x: T[*%batch, %d], %weight: T[%d], %bias: T[%d], %eps: T = 1e-5) -> (%out: T[*%batch, %d])
    doc "Brings each row to mean 0 and variance 1. Then it scales and shifts each column." {
  for (%i < %batch) {
    %mean = sum(%x[%i, %p] for %p < %d) / %d
    %scale = rsqrt(sum((%x[%i, %p] - %mean) ** 2 for %p < %d) / %d + %eps)
    %out[%i, %p] = (%x[%i, %p] - %mean) * %scale * %weight[%p] + %bias[%p]
  }
}

opsmith.def @gelu<T: float>(%x: T[*%shape]) -> (%out: T[*%shape])
    doc "x times the probability that a standard normal variable is below x." {
  %out[%i] = 0.5 * %x[%i] * (1 + erf(%x[%i] * sqrt(0.5)))
}

opsmith.def @attention<T: float>(%qkv: T[%b, %n, (3, %heads, %d)], %heads: index)
    -> (%out: T[%b, %n, (%heads, %d)])
    doc "Each token attends to those up to itself. Its row holds its queries, keys and values."
    require %heads > 0, "heads must be positive" {
  for (%e < %b, %h < %heads, %i < %n) {
    %score[%j <= %i] =
        sum(%qkv[%e, %i, (0, %h, %p)] * %qkv[%e, %j, (1, %h, %p)] for %p < %d) / sqrt(%d)
    %peak = max(%score[%j] for %j <= %i)
    %share[%j <= %i] = exp(%score[%j] - %peak)
    %total = sum(%share[%j] for %j <= %i)
    %out[%e, %i, (%h, %p)] = sum(%share[%j] * %qkv[%e, %j, (2, %h, %p)] for %j <= %i) / %total
  }
}

opsmith.def @linear_cross_entropy<T: float>(%x: T[%m, %d], %weight: T[%n, %d], %labels: i64[%m])
    -> (%loss: T[%m])
    doc "For each row, the cross-entropy between its label and the logits x @ weight.T." {
  for (%i < %m) {
    %logits[%j < %n] = sum(%x[%i, %p] * %weight[%j, %p] for %p < %d)
    %peak = max(%logits[%j] for %j < %n)
    %loss[%i] = %peak - %logits[%labels[%i]] + log(sum(exp(%logits[%j] - %peak) for %j < %n))
  }
}
