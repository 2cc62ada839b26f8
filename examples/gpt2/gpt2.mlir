// The arithmetic of GPT-2. gpt2.py calls these ops, on m tokens at a time: the whole prompt first,
// and then each new token by itself.

opsmith.def @embed(
    %ids: i64[%m], %start: index, %tokens: f32[%vocabulary, %d], %positions: f32[%context, %d])
    -> (%out: f32[%m, %d])
    doc "Each token's embedding plus that of its position. The first token is at start." {
  %out[%i, %p] = %tokens[%ids[%i], %p] + %positions[%start + %i, %p]
}

opsmith.def @layer_norm(%x: f32[%m, %d], %weight: f32[%d], %bias: f32[%d], %eps: f32)
    -> (%out: f32[%m, %d])
    doc "Brings each row to mean 0 and variance 1. Then it scales and shifts each column." {
  for (%i < %m) {
    %mean = sum(%x[%i, %p] for %p < %d) / %d
    %scale = rsqrt(sum((%x[%i, %p] - %mean) ** 2 for %p < %d) / %d + %eps)
    %out[%i, %p] = (%x[%i, %p] - %mean) * %scale * %weight[%p] + %bias[%p]
  }
}

opsmith.def @linear(
    %x: f32[%m, %k], %weight: f32[%n, %k], %bias: optional f32[%n], %residual: optional f32[%m, %n])
    -> (%out: f32[%m, %n])
    doc "x @ weight.T + bias + residual." {
  %out[%i, %j] = sum(%x[%i, %p] * %weight[%j, %p] for %p < %k) +
                 %bias[%j] else 0 + %residual[%i, %j] else 0
}

opsmith.def @gelu(%x: f32[*%shape]) -> (%out: f32[*%shape])
    doc "The approximation of GELU by tanh, with which GPT-2 was trained." {
  %out[%i] = 0.5 * %x[%i] * (1 + tanh(sqrt(2 / pi) * (%x[%i] + 0.044715 * %x[%i] ** 3)))
}

opsmith.def @attention(
    %qkv: f32[%m, (3, %heads, %d)], %start: index, %keys: inout f32[%heads, %context, %d],
    %values: inout f32[%heads, %context, %d]) -> (%out: f32[%m, (%heads, %d)])
    doc "Stores the tokens' keys and values in the cache, from position start on."
        "Then each token attends to the positions up to its own."
    let %n = %start + %m
    require 0 <= %start and %n <= %context, "the cache holds positions 0 to {context} - 1" {
  %keys[%h, %start <= %j < %n, %p] = %qkv[%j - %start, (1, %h, %p)]
  %values[%h, %start <= %j < %n, %p] = %qkv[%j - %start, (2, %h, %p)]
  for (%h < %heads, %i < %m) {
    %seen = %start + %i + 1
    %score[%j < %seen] = sum(%qkv[%i, (0, %h, %p)] * %keys[%h, %j, %p] for %p < %d) / sqrt(%d)
    %peak = max(%score[%j] for %j < %seen)
    %share[%j < %seen] = exp(%score[%j] - %peak)
    %total = sum(%share[%j] for %j < %seen)
    %out[%i, (%h, %p)] = sum(%share[%j] * %values[%h, %j, %p] for %j < %seen) / %total
  }
}

opsmith.def @argmax(%logits: f32[%m, %n]) -> (%ids: i64[%m])
    doc "The place of each row's greatest logit." {
  %ids[%i] = argmax(%logits[%i, %j] for %j < %n)
}

// Weights in 4 bits. Each row is cut into groups of 32 weights that share a scale. A weight is
// scale * (code - 8), for a code from 0 to 15. Byte b of a group holds the code of weight b in its
// low half, and that of weight b + 16 in its high half.

opsmith.func @encode(%weight, %scale) =
    ui8(@clamp(round(%weight / %scale) + 8, 0, 15)) if %scale != 0 else 8

opsmith.def @quantize(%weight: f32[%n, (%groups, 2, 16)])
    -> (%codes: ui8[%n, %groups, 16], %scales: f16[%n, %groups])
    doc "Rounds weights to 4 bits. In each group, the one farthest from zero gets the code 0." {
  for (%j < %n, %g < %groups) {
    %low = min(%weight[%j, (%g, %half, %b)] for %half < 2, %b < 16)
    %high = max(%weight[%j, (%g, %half, %b)] for %half < 2, %b < 16)
    %scale = f16((%high if %high > -%low else %low) / -8)
    %scales[%j, %g] = %scale
    %codes[%j, %g, %b] = @encode(%weight[%j, (%g, 0, %b)], f32(%scale)) |
                         @encode(%weight[%j, (%g, 1, %b)], f32(%scale)) << 4
  }
}

opsmith.def @linear_int4(
    %x: f32[%m, (%groups, 2, 16)], %codes: ui8[%n, %groups, 16], %scales: f16[%n, %groups],
    %bias: optional f32[%n], %residual: optional f32[%m, %n]) -> (%out: f32[%m, %n])
    doc "The same as linear, for a weight that quantize has rounded." {
  %out[%i, %j] =
      sum(f32(%scales[%j, %g]) * ((f32(%codes[%j, %g, %b] & 15) - 8) * %x[%i, (%g, 0, %b)] +
                                  (f32(%codes[%j, %g, %b] >> 4) - 8) * %x[%i, (%g, 1, %b)])
          for %g < %groups, %b < 16) + %bias[%j] else 0 + %residual[%i, %j] else 0
}

// Some outputs of the last layer norm are hundreds of times the others, and would magnify the
// rounding errors of their columns of the logits' weight. Those columns are nearly the same for all
// tokens, so little of them is left to round once their means are gone.
opsmith.def @standardize(%weight: f32[%n, %d], %norm_weight: f32[%d], %norm_bias: f32[%d])
    -> (%out: f32[%n, %d], %new_norm_weight: f32[%d], %new_norm_bias: f32[%d])
    doc "Brings each column to mean 0 and variance 1, and moves its scale into the norm before it."
        "That shifts all logits by the same amount, which changes no token's probability." {
  %mean[%p < %d] = sum(%weight[%j, %p] for %j < %n) / %n
  %spread[%p < %d] = sqrt(sum((%weight[%j, %p] - %mean[%p]) ** 2 for %j < %n) / %n + 1e-12)
  %out[%j, %p] = (%weight[%j, %p] - %mean[%p]) / %spread[%p]
  %new_norm_weight[%p] = %norm_weight[%p] * %spread[%p]
  %new_norm_bias[%p] = %norm_bias[%p] * %spread[%p]
}
