// Layers of neural networks.

opsmith.def @gelu<T: float>(%x: T[*%shape]) -> (%out: T[*%shape])
    doc "x times the probability that a standard normal variable is below x." {
  %out[%i] = 0.5 * %x[%i] * erfc(%x[%i] * -sqrt(0.5))
}

opsmith.def @rope<T: float, I: [i32, i64]>(
    %x: T[*%batch, %s, (2, %d)], %positions: I[%s], %base: f64)
    -> (%out: T[*%batch, %s, (2, %d)])
    doc "Rotary position embedding. Elements p and p + d turn by position / base ** (p / d)." {
  %rate[%p < %d] = %base ** (-%p / %d)
  %angle[%t < %s, %p < %d] = f64(%positions[%t]) * %rate[%p]
  %cos[%t < %s, %p < %d], %sin[%t, %p] = T(cos(%angle[%t, %p])), T(sin(%angle[%t, %p]))
  for (%b < %batch, %t < %s, %p < %d) {
    %u, %v = %x[%b, %t, (0, %p)], %x[%b, %t, (1, %p)]
    %out[%b, %t, (0, %p)] = %u * %cos[%t, %p] - %v * %sin[%t, %p]
    %out[%b, %t, (1, %p)] = %v * %cos[%t, %p] + %u * %sin[%t, %p]
  }
}

opsmith.def @attention<T: float>(
    %q: T[%b, (%shared, %group), %m, %d], %k: T[%b, %shared, %n, %d], %v: T[%b, %shared, %n, %d],
    %scale: T, %causal: index = 0) -> (%out: T[%b, (%shared, %group), %m, %d])
    doc "softmax(scale * q @ k.T) @ v. Neighbouring heads share their keys and values."
        "If causal, the last query sees every key, and each query before it sees one fewer."
    require %causal == 0 or %causal == 1, "causal must be true or false" {
  for (%e < %b, %h < %shared, %g < %group, %i < %m) {
    %seen = min(%n - %causal * (%m - 1 - %i), %n)
    %s[%j < %seen] = %scale * sum(%q[%e, (%h, %g), %i, %p] * %k[%e, %h, %j, %p] for %p < %d)
    %peak = max(%s[%j] for %j < %seen)
    %w[%j < %seen] = exp(%s[%j] - %peak)
    %total = sum(%w[%j] for %j < %seen)
    %out[%e, (%h, %g), %i, %p] = sum(%w[%j] * %v[%e, %h, %j, %p] for %j < %seen) / %total
  }
}

opsmith.def @local_attention<T: float>(
    %q: T[%b, %heads, %n, %d], %k: T[%b, %heads, %n, %d], %v: T[%b, %heads, %n, %d],
    %slopes: T[%heads], %window: index, %cap: T) -> (%out: T[%b, %heads, %n, %d])
    doc "Attention in which a query sees itself and the window - 1 keys before it."
        "Scores are capped softly at cap, and fall by a head's slope for each step back."
    require %window > 0, "the window must be positive" {
  for (%e < %b, %h < %heads, %i < %n) {
    %first = max(%i - %window + 1, 0)
    %dot[%first <= %j <= %i] = sum(%q[%e, %h, %i, %p] * %k[%e, %h, %j, %p] for %p < %d)
    %s[%first <= %j <= %i] = %cap * tanh(%dot[%j] / (%cap * sqrt(%d))) - %slopes[%h] * (%i - %j)
    %peak = max(%s[%j] for %first <= %j <= %i)
    %w[%first <= %j <= %i] = exp(%s[%j] - %peak)
    %total = sum(%w[%j] for %first <= %j <= %i)
    %out[%e, %h, %i, %p] = sum(%w[%j] * %v[%e, %h, %j, %p] for %first <= %j <= %i) / %total
  }
}

opsmith.def @linear_cross_entropy<T: float, I: [i32, i64]>(
    %x: T[%m, %d], %weight: T[%n, %d], %labels: I[%m]) -> (%loss: T[%m])
    doc "For each row, the cross-entropy between its label and the logits x @ weight.T." {
  for (%i < %m) {
    %logits[%j < %n] = sum(%x[%i, %p] * %weight[%j, %p] for %p < %d)
    %peak = max(%logits[%j] for %j < %n)
    %loss[%i] = %peak - %logits[%labels[%i]] + log(sum(exp(%logits[%j] - %peak) for %j < %n))
  }
}

opsmith.def @group_norm<T: float>(
    %x: T[%b, (%groups, %c), *%space], %groups: index, %weight: T[(%groups, %c)],
    %bias: T[(%groups, %c)], %eps: T = 1e-5) -> (%out: T[%b, (%groups, %c), *%space])
    doc "Brings each group of channels to mean 0 and variance 1."
        "Then it scales and shifts each channel."
    require %groups > 0, "groups must be positive" {
  for (%e < %b, %g < %groups) {
    %mean = sum(%x[%e, (%g, %i), %p] for %i < %c, %p < %space) / (%c * %space)
    %variance = sum((%x[%e, (%g, %i), %p] - %mean) ** 2 for %i < %c, %p < %space) / (%c * %space)
    %scale = rsqrt(%variance + %eps)
    %out[%e, (%g, %i), %p] =
        (%x[%e, (%g, %i), %p] - %mean) * %scale * %weight[(%g, %i)] + %bias[(%g, %i)]
  }
}

opsmith.def @matmul_int8(%a: i8[%m, %k], %b: i8[%n, %k]) -> (%out: i32[%m, %n])
    doc "a @ b.T, with exact products and sums of 32 bits." {
  %out[%i, %j] = sum(i32(%a[%i, %p]) * i32(%b[%j, %p]) for %p < %k)
}

opsmith.def @matvec_int4<T: float>(
    %packed: ui8[%n, %groups, 16], %scales: f16[%n, %groups], %x: T[(%groups, 2, 16)])
    -> (%out: T[%n])
    doc "A matrix of 4-bit weights times x."
        "Each group of 32 weights has a scale, and an offset of 8."
        "Byte j of a group holds weight j in its low half, and weight j + 16 in its high half." {
  %out[%i] = sum(T(%scales[%i, %g]) * ((T(%packed[%i, %g, %j] & 15) - 8) * %x[(%g, 0, %j)] +
                                       (T(%packed[%i, %g, %j] >> 4) - 8) * %x[(%g, 1, %j)])
                 for %g < %groups, %j < 16)
}

opsmith.def @embedding_bag<T: float, I: [i32, i64], O: [i32, i64]>(
    %table: T[%n, %d], %ids: I[%count], %offsets: O[%ends]) -> (%out: T[%ends - 1, %d])
    doc "Sums rows of a table. Bag i has the ids from offsets[i] up to offsets[i + 1]." {
  %out[%i, %j] = sum(%table[%ids[%p], %j] for %offsets[%i] <= %p < %offsets[%i + 1])
}

opsmith.def @selective_scan<T: float>(
    %u: T[%batch, %s, %d], %delta: T[%batch, %s, %d], %a: T[%d, %n], %b: T[%batch, %s, %n],
    %c: T[%batch, %s, %n]) -> (%out: T[%batch, %s, %d])
    doc "Mamba's state-space layer. Each channel has a state of n numbers, which starts at zero." {
  for (%e < %batch, %i < %d) {
    %state[%j < %n] = T(0)
    loop (%t < %s) {
      %step = %delta[%e, %t, %i]
      %state[%j] = exp(%step * %a[%i, %j]) * %state[%j] + %step * %u[%e, %t, %i] * %b[%e, %t, %j]
      %out[%e, %t, %i] = sum(%state[%j] * %c[%e, %t, %j] for %j < %n)
    }
  }
}

opsmith.def @dropout<T: float>(%x: T[*%shape], %p: f64, %seed: ui64) -> (%out: T[*%shape])
    doc "Zeroes each element with probability p, and scales the others by 1 / (1 - p)."
        "Element i, in row-major order, draws from Philox with counter i, and seed as the key." {
  %out[%i] = %x[%i] / T(1 - %p) if f64(@uniform(%i, %seed)) >= %p else 0
}

opsmith.func @outranks(%u, %v) = %u > %v or (%u != %u and %v == %v)

opsmith.def @topk<T: real>(%x: T[*%batch, %n], %k: index)
    -> (%values: T[*%batch, %k], %places: i64[*%batch, %k])
    doc "The k greatest elements of each row in descending order, and their places."
        "NaN is the greatest, and of equals the earlier one comes first."
    require %k <= %n, "a row has only {n} elements" {
  for (%b < %batch) {
    loop (%i < %n) {
      %v, %slot = %x[%b, %i], min(%i, %k)
      while %slot > 0 and @outranks(%v, %values[%b, %slot - 1] else 0) {
        %lesser, %its_place = %values[%b, %slot - 1] else 0, %places[%b, %slot - 1] else 0
        %values[%b, %slot], %places[%b, %slot] = %lesser, %its_place else skip
        %slot -= 1
      }
      %values[%b, %slot], %places[%b, %slot] = %v, %i else skip
    }
  }
}

// The gradient of topk is written out, since none can be derived through its `while`.
opsmith.def private @topk_grad<T: float>(
    %x: T[*%batch, %n], %places_value: i64[*%batch, %k], %values_grad: T[*%batch, %k])
    -> (%x_grad: T[*%batch, %n])
    gradient of @topk {
  %x_grad[%b, %places_value[%b, %i]] += %values_grad[%b, %i] for %b < %batch, %i < %k
}
