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

// f32 cannot hold the identity exactly, and the map and the combiner compute the same reciprocal.
opsmith.def @tempered_log_sum_exp(%x: f32[%m, %n], %temperature: f32 = 2.0) -> (%out: f32[%m]) {
  map %out[%row] {
    %one = constant 1 : f32
    %rate = div %one, %temperature : f32
    %peak, %total = reduce from -1.0e30, 0 over (%i < %n) : f32, f32 {
      %v = load %x[%row, %i] : f32
      yield %v, %one : f32, f32
    } combine (%peak_a, %total_a), (%peak_b, %total_b) {
      %unit = constant 1 : f32
      %same_rate = div %unit, %temperature : f32
      %higher = max %peak_a, %peak_b : f32
      %below_a = sub %peak_a, %higher : f32
      %below_b = sub %peak_b, %higher : f32
      %power_a = mul %below_a, %same_rate : f32
      %power_b = mul %below_b, %same_rate : f32
      %scale_a = exp %power_a : f32
      %scale_b = exp %power_b : f32
      %part_a = mul %total_a, %scale_a : f32
      %part_b = mul %total_b, %scale_b : f32
      %both = add %part_a, %part_b : f32
      yield %higher, %both : f32, f32
    }
    %logarithm = log %total : f32
    %excess = div %logarithm, %rate : f32
    %result = add %peak, %excess : f32
    yield %result : f32
  }
}
