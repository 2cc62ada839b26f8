// Scalar functions that the formulas of any source can call.

// Philox4x32-10, the counter-based generator of Salmon et al. (2011). It gives four random words
// for each counter and key, so that every element can draw its own numbers, in any order.
opsmith.func @philox(%counter: ui64, %key: ui64) {
  %a, %b, %c, %d = ui32(%counter), ui32(%counter >> 32), ui32(0), ui32(0)
  %k0, %k1 = ui32(%key), ui32(%key >> 32)
  loop (%round < 10) {
    %p, %q = ui64(%a) * 0xD2511F53, ui64(%c) * 0xCD9E8D57
    %a, %b, %c, %d = ui32(%q >> 32) ^ %b ^ %k0, ui32(%q), ui32(%p >> 32) ^ %d ^ %k1, ui32(%p)
    %k0, %k1 = %k0 + 0x9E3779B9, %k1 + 0xBB67AE85
  }
  return %a, %b, %c, %d
}

// A random multiple of 2^-24, from 0 up to but not including 1.
opsmith.func @uniform(%counter: ui64, %key: ui64) {
  %word, %b, %c, %d = @philox(%counter, %key)
  return f32(i32(%word >> 8)) / 2 ** 24
}

opsmith.func @clamp(%x, %low, %high) = min(max(%x, %low), %high)

opsmith.func @sigmoid(%x) = 1 / (1 + exp(-%x))
