opsmith.def @matmul<T: number>(%a: T[broadcast *%batch, %m, %k], %b: T[broadcast *%batch, %k, %n])
    -> (%out: T[*%batch, %m, %n])
    doc "NumPy's matrix product. Batches broadcast, and either side may be a vector." {
  %out[%q, %i, %j] = sum(%a[%q, %i, %p] * %b[%q, %p, %j] for %p < %k)
}

opsmith.def @matmul<T: number>(%a: T[*%rows, %k], %b: T[%k]) -> (%out: T[*%rows]) {
  %out[%i] = sum(%a[%i, %p] * %b[%p] for %p < %k)
}

opsmith.def @matmul<T: number>(%a: T[%k], %b: T[*%batch, %k, %n]) -> (%out: T[*%batch, %n]) {
  %out[%q, %j] = sum(%a[%p] * %b[%q, %p, %j] for %p < %k)
}

opsmith.def @dot<T: number>(%x: T[%k], %y: T[%k]) -> (%out: T[])
    doc "The sum of x * y. Nothing is conjugated." {
  call @matmul(%x, %y) -> (%out)
}

opsmith.def @mv<T: number>(%a: T[%m, %k], %x: T[%k]) -> (%out: T[%m])
    doc "A matrix times a vector." {
  call @matmul(%a, %x) -> (%out)
}

opsmith.def @outer<T: number>(%x: T[%m], %y: T[%n]) -> (%out: T[%m, %n])
    doc "Each element of x times each element of y. Nothing is conjugated." {
  %out[%i, %j] = %x[%i] * %y[%j]
}

opsmith.def private @blend<T: number>(
    %c: T[broadcast *%shape], %product: T[*%shape], %beta: T, %alpha: T) -> (%out: T[*%shape]) {
  map %out[%i] {
    %new, %old = %alpha * %product[%i], %beta * %c[%i]
    // The test for zero is in complex<f64>. Rounded to 16 bits, a tiny alpha or beta would be 0.
    %has_new, %has_old = i1(complex<f64>(%alpha)), i1(complex<f64>(%beta))
    yield (%old if %has_old else 0) + (%new if %has_new else 0)
  }
}

opsmith.def @addmv<T: number>(
    %c: broadcast T[%m], %a: T[%m, %k], %b: T[%k], *, %beta: T = 1, %alpha: T = 1)
    -> (%out: T[%m])
    doc "beta * c + alpha * mv(a, b)."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m]
  call @matmul(%a, %b) -> (%product)
  call @blend(%c, %product, %beta, %alpha) -> (%out)
}

opsmith.def @addr<T: number>(
    %c: broadcast T[%m, %n], %a: T[%m], %b: T[%n], *, %beta: T = 1, %alpha: T = 1)
    -> (%out: T[%m, %n])
    doc "beta * c + alpha * outer(a, b)."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m, %n]
  call @outer(%a, %b) -> (%product)
  call @blend(%c, %product, %beta, %alpha) -> (%out)
}

opsmith.def @addmm<T: number>(
    %c: broadcast T[%m, %n], %a: T[%m, %k], %b: T[%k, %n], *, %beta: T = 1, %alpha: T = 1)
    -> (%out: T[%m, %n])
    doc "beta * c + alpha * matmul(a, b)."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m, %n]
  call @matmul(%a, %b) -> (%product)
  call @blend(%c, %product, %beta, %alpha) -> (%out)
}

opsmith.def @baddbmm<T: number>(
    %c: broadcast T[%batch, %m, %n], %a: T[%batch, %m, %k], %b: T[%batch, %k, %n],
    *, %beta: T = 1, %alpha: T = 1) -> (%out: T[%batch, %m, %n])
    doc "beta * c + alpha * matmul(a, b), for a batch of matrices."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%batch, %m, %n]
  call @matmul(%a, %b) -> (%product)
  call @blend(%c, %product, %beta, %alpha) -> (%out)
}

opsmith.def @addbmm<T: number>(
    %c: broadcast T[%m, %n], %a: T[%batch, %m, %k], %b: T[%batch, %k, %n],
    *, %beta: T = 1, %alpha: T = 1) -> (%out: T[%m, %n])
    doc "beta * c + alpha * the sum of a batch of matrix products."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product[%i < %m, %j < %n] = sum(%a[%q, %i, %p] * %b[%q, %p, %j] for %q < %batch, %p < %k)
  call @blend(%c, %product, %beta, %alpha) -> (%out)
}
