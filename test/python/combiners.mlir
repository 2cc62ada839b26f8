// Regions that keep the laws only for the values that they meet. Each reduces the rows of %x.

opsmith.def @log_sum_exp(%x: f32[%m, %n]) -> (%out: f32[%m]) {
  map %out[%r] {
    %peak, %total = reduce from -inf, 0 over (%i < %n) : f32, f32 {
      %v = load %x[%r, %i] : f32
      %one = constant 1 : f32
      yield %v, %one : f32, f32
    } combine (%p, %s), (%q, %t) {
      %top = max %p, %q : f32
      %a = sub %p, %top : f32
      %b = sub %q, %top : f32
      %c = exp %a : f32
      %d = exp %b : f32
      %e = mul %s, %c : f32
      %f = mul %t, %d : f32
      %sum = add %e, %f : f32
      yield %top, %sum : f32, f32
    }
    %log = log %total : f32
    %y = add %peak, %log : f32
    yield %y : f32
  }
}

// Welford's, with nothing that guards against a count of 0.
opsmith.def @variance(%x: f32[%m, %n]) -> (%out: f32[%m]) {
  map %out[%r] {
    %count, %mean, %squares = reduce from 0, 0, 0 over (%i < %n) : f32, f32, f32 {
      %v = load %x[%r, %i] : f32
      %one = constant 1 : f32
      %zero = constant 0 : f32
      yield %one, %v, %zero : f32, f32, f32
    } combine (%j, %u, %s), (%k, %v, %t) {
      %all = add %j, %k : f32
      %gap = sub %v, %u : f32
      %share = div %k, %all : f32
      %shift = mul %gap, %share : f32
      %middle = add %u, %shift : f32
      %a = mul %gap, %shift : f32
      %b = mul %a, %j : f32
      %c = add %s, %t : f32
      %sum = add %b, %c : f32
      yield %all, %middle, %sum : f32, f32, f32
    }
    %y = div %squares, %count : f32
    yield %y : f32
  }
}

opsmith.def @norm(%x: f32[%m, %n]) -> (%out: f32[%m]) {
  map %out[%r] {
    %y = reduce from 0 over (%i < %n) : f32 {
      %v = load %x[%r, %i] : f32
      yield %v : f32
    } combine (%a), (%b) {
      %c = mul %a, %a : f32
      %d = mul %b, %b : f32
      %e = add %c, %d : f32
      %root = sqrt %e : f32
      yield %root : f32
    }
    yield %y : f32
  }
}

opsmith.def @peak_or_one(%x: f32[%m, %n]) -> (%out: f32[%m]) {
  map %out[%r] {
    %y = reduce from 1 over (%i < %n) : f32 {
      %v = load %x[%r, %i] : f32
      yield %v : f32
    } combine (%a), (%b) {
      %c = max %a, %b : f32
      yield %c : f32
    }
    yield %y : f32
  }
}
