opsmith.def @matmul<T: number>(%a: T[broadcast *%batch, %m, %k], %b: T[broadcast *%batch, %k, %n])
    -> (%out: T[*%batch, %m, %n])
    doc "NumPy's matrix product. Batches broadcast, and either side may be a vector." {
  map %out[%q, %i, %j] {
    %sum = reduce add over (%p < %k) : T {
      %u = load %a[%q, %i, %p] : T
      %v = load %b[%q, %p, %j] : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    yield %sum : T
  }
}

opsmith.def @matmul<T: number>(%a: T[*%rows, %k], %b: T[%k]) -> (%out: T[*%rows]) {
  map %out[%i] {
    %sum = reduce add over (%p < %k) : T {
      %u = load %a[%i, %p] : T
      %v = load %b[%p] : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    yield %sum : T
  }
}

opsmith.def @matmul<T: number>(%a: T[%k], %b: T[*%batch, %k, %n]) -> (%out: T[*%batch, %n]) {
  map %out[%q, %j] {
    %sum = reduce add over (%p < %k) : T {
      %u = load %a[%p] : T
      %v = load %b[%q, %p, %j] : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    yield %sum : T
  }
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
  map %out[%i, %j] {
    %u = load %x[%i] : T
    %v = load %y[%j] : T
    %uv = mul %u, %v : T
    yield %uv : T
  }
}

opsmith.def private @blend<T: number>(
    %c: T[broadcast *%shape], %product: T[*%shape], %beta: T, %alpha: T) -> (%out: T[*%shape]) {
  map %out[%i] {
    %zero = constant 0 : T
    %p = load %product[%i] : T
    %scaled = mul %alpha, %p : T
    // As a half, a tiny alpha or beta would count as zero.
    %exact_alpha = cast %alpha : T to complex<f64>
    %has_new = cast %exact_alpha : complex<f64> to i1
    %new = select %has_new, %scaled, %zero : T
    %v = load %c[%i] : T
    %kept = mul %beta, %v : T
    %exact_beta = cast %beta : T to complex<f64>
    %has_old = cast %exact_beta : complex<f64> to i1
    %old = select %has_old, %kept, %zero : T
    %sum = add %old, %new : T
    yield %sum : T
  }
}

opsmith.def @addmv<T: number>(
    %c: broadcast T[%m], %a: T[%m, %k], %b: T[%k], *, %beta: T = 1, %alpha: T = 1)
    -> (%out: T[%m])
    doc "beta * c + alpha * mv(a, b)."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m]
  call @matmul(%a, %b) -> (%product)
  call @blend(%c, %product, %beta : T, %alpha : T) -> (%out)
}

opsmith.def @addr<T: number>(
    %c: broadcast T[%m, %n], %a: T[%m], %b: T[%n], *, %beta: T = 1, %alpha: T = 1)
    -> (%out: T[%m, %n])
    doc "beta * c + alpha * outer(a, b)."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m, %n]
  call @outer(%a, %b) -> (%product)
  call @blend(%c, %product, %beta : T, %alpha : T) -> (%out)
}

opsmith.def @addmm<T: number>(
    %c: broadcast T[%m, %n], %a: T[%m, %k], %b: T[%k, %n], *, %beta: T = 1, %alpha: T = 1)
    -> (%out: T[%m, %n])
    doc "beta * c + alpha * matmul(a, b)."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m, %n]
  call @matmul(%a, %b) -> (%product)
  call @blend(%c, %product, %beta : T, %alpha : T) -> (%out)
}

opsmith.def @baddbmm<T: number>(
    %c: broadcast T[%batch, %m, %n], %a: T[%batch, %m, %k], %b: T[%batch, %k, %n],
    *, %beta: T = 1, %alpha: T = 1) -> (%out: T[%batch, %m, %n])
    doc "beta * c + alpha * matmul(a, b), for a batch of matrices."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%batch, %m, %n]
  call @matmul(%a, %b) -> (%product)
  call @blend(%c, %product, %beta : T, %alpha : T) -> (%out)
}

opsmith.def @addbmm<T: number>(
    %c: broadcast T[%m, %n], %a: T[%batch, %m, %k], %b: T[%batch, %k, %n],
    *, %beta: T = 1, %alpha: T = 1) -> (%out: T[%m, %n])
    doc "beta * c + alpha * the sum of a batch of matrix products."
        "c broadcasts, and may be out. A zero beta or alpha hides NaN in its term." {
  %product = temp T[%m, %n]
  map %product[%i, %j] {
    %sum = reduce add over (%q < %batch, %p < %k) : T {
      %u = load %a[%q, %i, %p] : T
      %v = load %b[%q, %p, %j] : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    yield %sum : T
  }
  call @blend(%c, %product, %beta : T, %alpha : T) -> (%out)
}
