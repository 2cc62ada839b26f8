// Simulation, sparse and banded algebra, finance and search.

opsmith.def @heat_step<T: float>(%x: T[%d, %h, %w], %rate: T) -> (%out: T[%d, %h, %w])
    doc "One explicit step of the heat equation. What lies outside counts as zero." {
  map %out[%i, %j, %k] {
    %around = %x[%i - 1, %j, %k] else 0 + %x[%i + 1, %j, %k] else 0 +
              %x[%i, %j - 1, %k] else 0 + %x[%i, %j + 1, %k] else 0 +
              %x[%i, %j, %k - 1] else 0 + %x[%i, %j, %k + 1] else 0
    yield %x[%i, %j, %k] + %rate * (%around - 6 * %x[%i, %j, %k])
  }
}

opsmith.func @pull(%positions, %masses, %softening, %i, %j) {
  %x = %positions[%j, 0] - %positions[%i, 0]
  %y = %positions[%j, 1] - %positions[%i, 1]
  %z = %positions[%j, 2] - %positions[%i, 2]
  %strength = %masses[%j] * rsqrt(%x * %x + %y * %y + %z * %z + %softening) ** 3
  return %x * %strength, %y * %strength, %z * %strength
}

opsmith.def @nbody<T: float>(%positions: T[%n, 3], %masses: T[%n], %softening: T)
    -> (%out: T[%n, 3])
    doc "The acceleration of each body by all the others."
        "Softening adds to each squared distance." {
  %out[%i, 0], %out[%i, 1], %out[%i, 2] =
      sum(@pull(%positions, %masses, %softening, %i, %j) for %j < %n)
}

opsmith.def @spmv<T: float, I: [i32, i64], O: [i32, i64]>(
    %values: T[%count], %columns: I[%count], %offsets: O[%ends], %x: T[%n]) -> (%out: T[%ends - 1])
    doc "A sparse matrix in CSR form times x."
        "Row i has the entries from offsets[i] up to offsets[i + 1]." {
  %out[%i] = sum(%values[%p] * %x[%columns[%p]] for %offsets[%i] <= %p < %offsets[%i + 1])
}

opsmith.func @normal_cdf(%x) = 0.5 * erfc(%x * -sqrt(0.5))

opsmith.def @black_scholes<T: float>(
    %spot: T[%n], %strike: T[%n], %years: T[%n], %rate: T, %volatility: T) -> (%price: T[%n])
    doc "The price of a European call option." {
  map %price[%i] {
    %spread = %volatility * sqrt(%years[%i])
    %d1 = (log(%spot[%i] / %strike[%i]) + %rate * %years[%i]) / %spread + %spread / 2
    %discounted = %strike[%i] * exp(-%rate * %years[%i])
    yield %spot[%i] * @normal_cdf(%d1) - %discounted * @normal_cdf(%d1 - %spread)
  }
}

opsmith.def @mandelbrot<T: float>(%xs: T[%w], %ys: T[%h], %limit: index) -> (%out: i32[%h, %w])
    doc "How many steps of z = z ** 2 + c are taken from 0 while abs(z) <= 2, up to limit." {
  map %out[%i, %j] {
    %x, %y, %steps = 0, 0, 0
    while %steps < %limit and %x * %x + %y * %y <= 4 {
      %x, %y = %x * %x - %y * %y + %xs[%j], 2 * %x * %y + %ys[%i]
      %steps += 1
    }
    yield %steps
  }
}

opsmith.def @tridiagonal<T: float>(
    %lower: T[*%batch, %n], %diagonal: T[*%batch, %n], %upper: T[*%batch, %n], %rhs: T[*%batch, %n])
    -> (%x: T[*%batch, %n])
    doc "Solves a tridiagonal system in each row, by Thomas's algorithm, which does not pivot."
        "The first element of lower and the last of upper are not used." {
  for (%b < %batch) {
    %ratios = temp T[%n]
    %partial = temp T[%n]
    %c, %d = 0, 0
    loop (%i < %n) {
      %left = %lower[%b, %i] if %i > 0 else 0
      %pivot = %diagonal[%b, %i] - %left * %c
      %c, %d = %upper[%b, %i] / %pivot, (%rhs[%b, %i] - %left * %d) / %pivot
      %ratios[%i], %partial[%i] = %c, %d
    }
    loop reversed (%i < %n) {
      %d = %partial[%i] - %ratios[%i] * %d if %i < %n - 1 else %d
      %x[%b, %i] = %d
    }
  }
}

opsmith.def @hamming<I: [i64, ui64]>(%a: I[%m, %w], %b: I[%n, %w]) -> (%out: i32[%m, %n])
    doc "For each row of a and each row of b, the number of bits in which they differ." {
  %out[%i, %j] = sum(i32(popcount(%a[%i, %p] ^ %b[%j, %p])) for %p < %w)
}
