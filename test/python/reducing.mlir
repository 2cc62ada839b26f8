// Ops that reduce, keep temps and call others, as users would write them.

opsmith.def @argmax<T: real>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer> = -1)
    -> (%best: T[*%outer, *%inner], %where: i64[*%outer, *%inner]) {
  map %best[%o, %r], %where[%o, %r] {
    %value, %place = reduce from -inf, inf over (%i < %n) : T, i64 {
      %v = load %x[%o, %i, %r] : T
      %p = cast %i : index to i64
      yield %v, %p : T, i64
    } combine (%a, %p), (%b, %q) {
      %above = compare gt %a, %b : T
      %level = compare eq %a, %b : T
      %earlier = compare lt %p, %q : i64
      %wins_tie = mul %level, %earlier : i1
      %wins = add %above, %wins_tie : i1
      %v = select %wins, %a, %b : T
      %w = select %wins, %p, %q : i64
      yield %v, %w : T, i64
    }
    yield %value, %place : T, i64
  }
}

opsmith.def @summary<T: real>(%x: T[*%all]) -> (%total: T[], %least: T[], %any_zero: i1[]) {
  map %total[], %least[], %any_zero[] {
    %s, %m, %z = reduce add, min, add over (%i < %all) : T, T, i1 {
      %v = load %x[%i] : T
      %zero = constant 0 : T
      %is_zero = compare eq %v, %zero : T
      yield %v, %v, %is_zero : T, T, i1
    }
    yield %s, %m, %z : T, T, i1
  }
}

opsmith.def @total<T: [f32, f64]>(%x: T[%m, %n]) -> (%out: T[]) {
  map %out[] {
    %s = reduce add over (%i < %m, %j < %n) : T {
      %v = load %x[%i, %j] : T
      yield %v : T
    }
    yield %s : T
  }
}

opsmith.def @product<T: number>(%x: T[%m, %n]) -> (%out: T[%n]) {
  map %out[%j] {
    %p = reduce mul over (%i < %m) : T {
      %v = load %x[%i, %j] : T
      yield %v : T
    }
    yield %p : T
  }
}

opsmith.def @max_pool<T: real>(%x: T[*%batch, %h, %w], %k: index, %s: index, %p: index)
    -> (%out: T[*%batch, %oh, %ow])
    let %oh = (%h + 2 * %p - %k) floordiv %s + 1
    let %ow = (%w + 2 * %p - %k) floordiv %s + 1 {
  map %out[%b, %y, %z] {
    %peak = reduce max over (%i < %k, %j < %k) : T {
      %v = load %x[%b, %y * %s + %i - %p, %z * %s + %j - %p] else -inf : T
      yield %v : T
    }
    yield %peak : T
  }
}

opsmith.def @window_sum<T: float>(%x: T[%n], %k: index, %back: index) -> (%out: T[%n]) {
  map %out[%i] {
    %total = reduce add over (%j < %k) : T {
      %v = load %x[%i + %j - %back] else 0 : T
      yield %v : T
    }
    yield %total : T
  }
}

opsmith.def @prefix_sum<T: float>(%x: T[%m, %n], %k: index) -> (%out: T[%m]) {
  map %out[%i] {
    %total = reduce add over (%j < %k) : T {
      %v = load %x[%i, %j] : T
      yield %v : T
    }
    yield %total : T
  }
}

opsmith.def @largest_row_sum<T: real>(%x: T[%b, %m, %n]) -> (%out: T[%b]) {
  map %out[%q] {
    %peak = reduce max over (%i < %m) : T {
      %total = reduce add over (%j < %n) : T {
        %v = load %x[%q, %i, %j] : T
        yield %v : T
      }
      yield %total : T
    }
    yield %peak : T
  }
}

opsmith.def @bag<T: float>(%table: T[%rows, %d], %ids: i64[%n, %k]) -> (%out: T[%n, %d]) {
  map %out[%i, %j] {
    %total = reduce add over (%p < %k) : T {
      %id = load %ids[%i, %p] : i64
      %row = cast %id : i64 to index
      %v = load %table[%row, %j] : T
      yield %v : T
    }
    yield %total : T
  }
}

opsmith.def @row_sums<T: float>(%xs: list<%n, T[%m, each %k]>) -> (%out: T[%n, %m]) {
  map %out[%l, %i] {
    %total = reduce add over (%j < %k) : T {
      %v = load %xs[%l][%i, %j] : T
      yield %v : T
    }
    yield %total : T
  }
}

opsmith.def @bucket_sums<T: float>(%x: T[%m, %n], %ids: i64[%m], %count: index) -> (%out: T[%count]) {
  scatter add %out from 0 over (%i < %m) {
    %total = reduce add over (%j < %n) : T {
      %v = load %x[%i, %j] : T
      yield %v : T
    }
    %id = load %ids[%i] : i64
    %bucket = cast %id : i64 to index
    put %total at [%bucket] : T
  }
}

// Each row, backwards and less its sum, through a temp that is read at computed indices.
opsmith.def @mirror<T: float>(%x: T[*%batch, %n]) -> (%out: T[*%batch, %n], %sums: T[*%batch]) {
  for (%b < %batch) {
    %total = reduce add over (%i < %n) : T {
      %v = load %x[%b, %i] : T
      yield %v : T
    }
    %row = temp T[%n]
    map %row[%i] {
      %v = load %x[%b, %i] : T
      %less = sub %v, %total : T
      yield %less : T
    }
    map %out[at %b, %i] {
      %v = load %row[%n - 1 - %i] : T
      yield %v : T
    }
    map %sums[at %b] {
      yield %total : T
    }
  }
}

opsmith.def @centre<T: float>(%x: inout T[%m, %n]) {
  for (%j < %n) {
    %first = load %x[0, %j] else 0 : T
    %peak = reduce max over (%i < %m) : T {
      %v = load %x[%i, %j] : T
      yield %v : T
    }
    %zero = constant 0 : T
    %flips = compare lt %first, %zero : T
    map %x[%i, at %j] {
      %v = load %x[%i, %j] : T
      %less = sub %v, %peak : T
      %more = sub %peak, %v : T
      %w = select %flips, %more, %less : T
      yield %w : T
    }
  }
}

opsmith.def @scores<T: float>(%q: T[%b, %h, %m, %d], %k: T[%b, %h, %n, %d], %scale: T)
    -> (%out: T[%b, %h, %m, %n]) {
  map %out[%s, %e, %i, %j] {
    %dot = reduce add over (%p < %d) : T {
      %u = load %q[%s, %e, %i, %p] : T
      %v = load %k[%s, %e, %j, %p] : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    %scaled = mul %dot, %scale : T
    %sees = test %j <= %i
    %never = constant -inf : T
    %score = select %sees, %scaled, %never : T
    yield %score : T
  }
}

// Its rows are a pack, and its weights are converted and scaled as they are loaded.
opsmith.def @quantized<T: float>(%x: T[*%rows, %k], %w: i8[%n, %k], %scales: T[%n])
    -> (%out: T[*%rows, %n]) {
  map %out[%i, %j] {
    %scale = load %scales[%j] : T
    %dot = reduce add over (%p < %k) : T {
      %code = load %w[%j, %p] : i8
      %number = cast %code : i8 to T
      %weight = mul %number, %scale : T
      %v = load %x[%i, %p] : T
      %term = mul %weight, %v : T
      yield %term : T
    }
    yield %dot : T
  }
}

opsmith.def @gram<T: number>(%x: T[*%samples, %n]) -> (%out: T[%n, %n]) {
  map %out[%i, %j] {
    %dot = reduce add over (%s < %samples) : T {
      %u = load %x[%s, %i] : T
      %v = load %x[%s, %j] : T
      %uv = mul %u, %v : T
      yield %uv : T
    }
    yield %dot : T
  }
}

opsmith.def @chain<T: number>(%a: T[%m, %k], %b: T[%j, %l], %c: T[%l, %n]) -> (%out: T[%m, %n]) {
  %ab = temp T[%m, %l]
  call @matmul(%a, %b) -> (%ab)
  call @matmul(%ab, %c) -> (%out)
}

opsmith.def @convolve<T: float>(%x: T[*%batch, %c, %h, %w], %filters: T[%f, (%c, 3, 3)], %s: index)
    -> (%out: T[*%batch, %f, (%oh, %ow)])
    let %oh = (%h - 1) floordiv max(%s, 1) + 1
    let %ow = (%w - 1) floordiv max(%s, 1) + 1 {
  %col = temp T[*%batch, (%c, 3, 3), (%oh, %ow)]
  call @im2col(%x, 3, padding = [1, 1], stride = %s : index) -> (%col)
  call @matmul(%filters, %col) -> (%out)
}

opsmith.def @attend<T: float>(%q: T[%b, %h, %m, %d], %k: T[%b, %h, %n, %d], %v: T[%b, %h, %n, %e])
    -> (%out: T[%b, %h, %m, %e]) {
  %scores = temp T[%b, %h, %m, %n]
  %weights = temp T[%b, %h, %m, %n]
  call @scores(%q, %k, 0.25) -> (%scores)
  call @softmax(%scores) -> (%weights)
  call @matmul(%weights, %v) -> (%out)
}

opsmith.def @each_item<T: number>(%a: T[*%batch, %m, %k], %x: T[%k]) -> (%out: T[*%batch, %m]) {
  for (%b < %batch) {
    %ones = temp T[%m]
    call @ones(%m : index) -> (%ones)
    call @addmv(%ones, %a[at %b], %x, alpha = 2) -> (%out[at %b])
  }
}

opsmith.def private @ones<T: number>(%n: index) -> (%out: T[%n]) {
  map %out[%i] {
    %one = constant 1 : T
    yield %one : T
  }
}

opsmith.def @kind<T: integer>(%x: T[%n], *, %mode: index = 0) -> (%out: i32[]) when %mode == 0 {
  map %out[] {
    %number = constant 1 : i32
    yield %number : i32
  }
}

opsmith.def @kind<T: real>(%x: T[%n], *, %mode: index = 0) -> (%out: i32[]) when %mode < 5 {
  map %out[] {
    %number = constant 2 : i32
    yield %number : i32
  }
}

opsmith.def @kind<T: real>(%x: T[%m, %n], *, %mode: index = 0) -> (%out: i32[%m]) {
  map %out[%i] {
    %number = constant 3 : i32
    yield %number : i32
  }
}

opsmith.def @functions<T: float>(%x: T[%n])
    -> (%exp: T[%n], %expm1: T[%n], %log: T[%n], %log1p: T[%n], %tanh: T[%n], %sqrt: T[%n]) {
  map %exp[%i], %expm1[%i], %log[%i], %log1p[%i], %tanh[%i], %sqrt[%i] {
    %v = load %x[%i] : T
    %a = exp %v : T
    %b = expm1 %v : T
    %c = log %v : T
    %d = log1p %v : T
    %e = tanh %v : T
    %f = sqrt %v : T
    yield %a, %b, %c, %d, %e, %f : T, T, T, T, T, T
  }
}

opsmith.def @replace_by_product<T: float>(%a: T[%m, %k], %b: T[%k, %n], %c: inout T[%m, %n])
    -> (%old: T[%m, %n]) {
  map %c[%i, %j], %old[%i, %j] {
    %sum = reduce add over (%r < %k) : T {
      %u = load %a[%i, %r] : T
      %v = load %b[%r, %j] : T
      %product = mul %u, %v : T
      yield %product : T
    }
    %before = load %c[%i, %j] : T
    yield %sum, %before : T, T
  }
}

opsmith.def @count_terms<T: real>(%a: index, %b: index, %c: index) -> (%out: T[5]) {
  scatter add %out from 0 over (%i < 5) {
    %sum = reduce add over (%x < %a, %y < %b, %z < %c) : T {
      %one = constant 1 : T
      yield %one : T
    }
    put %sum at [%i] : T
  }
}
