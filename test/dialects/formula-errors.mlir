// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'exq' is unknown; did you mean 'exp'?}}
  %out[%i] = exq(%x[%i])
}

// -----

opsmith.def @f(%x: f32[%size]) -> (%out: f32[%size]) {
  // expected-error @+1 {{'%sise' is not defined; did you mean '%size'?}}
  for (%i < %sise) {
    %out[%i] = 0
  }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'sqtr' is unknown; did you mean 'sqrt'?}}
  %v = sqtr %x : T
}

// -----

opsmith.def @f<T: float>(%x: T[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{expected an operator before '%n'; for a remainder, write 'mod'}}
  %out[%i] = %x[(%i + 1) %n]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{did you mean 'atan2'?}}
  %out[%i] = arctan2(%x[%i], 1)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{write 'a if condition else b'}}
  %out[%i] = where(%i > 0, 1, 0)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%idz' is not defined; did you mean '%ids'?}}
  %out[%i] = %x[%idz[%i]]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%outt' is not defined, and to declare a temp, give each subscript a range, as in %outt[%i < %n]; did you mean '%out'?}}
  %outt[%i] = %x[%i]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{a name starts with '%': write '%n'}}
  %out[%i] = %x[%i] / n
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{a name starts with '%': write '%out'}}
  out[%i] = 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'lop' starts no statement; did you mean 'loop'?}}
  lop (%i < %n) {}
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{there is no 'break'}}
  loop (%i < %n) { break }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'#' does not start a comment here; write '//'}}
  # Halves x.
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'#' does not start a comment here}}
  %out[%i] = %x[%i] / 2  # Halves x.
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{this is a curly quote}}
  for (%i < %n) { check %x[%i] > 0, value “no” }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{this is a dash, and not the minus sign}}
  %out[%i] = %x[%i] − 1
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{write 'and'}}
  %out[%i] = 1 if %i > 0 && %i < 3 else 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{write 'not'}}
  %out[%i] = 1 if !(%i > 0) else 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'//' starts a comment, but this one reads as a division}}
  %half = %n // 2
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{expected a number, such as 2, 0.5, 1e-5 or 0xFF, but found '1.0f'}}
  %out[%i] = 1.0f
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{expected ',' or ']', but found '='}}
  %out[%i = 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{expected 'else', as in 'a if condition else b'}}
  %out[%i] = (1 if %i > 0)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{write a range as %i < %n}}
  %out[%i] = sum(%x[%j] for %j in %n)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{expected a range, such as %i < %n}}
  %out[%i] = sum(%x[%j] for %n > %j)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{there are no slices}}
  %out[%i] = sum(%x[:])
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{one side is T and the other i32; convert one, as in T(...)}}
  %out[%i] = %x[%i] + %ids[%i]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{this is i32, where T is needed; convert it with T(...)}}
  %out[%i] = %ids[%i]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{one side is T and the other i1}}
  %out[%i] = %x[%i] * (%i > 0)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{expected a condition, such as %x != 0}}
  %out[%i] = 1 if %ids[%i] else 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'/' is not defined for i32; divide with 'floordiv'}}
  %out[%i] = T(%ids[%i] / 2)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{write '**' for a power}}
  %out[%i] = %x[%i] ^ 2
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{the number 0.5 does not fit in int32}}
  %out[%i] = T(%ids[%i] * 0.5)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{this need not be a whole number, where i32 is needed}}
  %out[%i] = T(%ids[%i] * sqrt(%n))
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{an index must be an integer; divide with 'floordiv'}}
  %out[%i] = %x[%i / 2]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{an index cannot be negative}}
  %out[%i] = %x[-1]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{this is a tensor, and needs subscripts}}
  %out[%i] = %x + 1
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%x' takes 1 subscript(s), got 2}}
  %out[%i] = %x[%i, 0]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{in a source, float32 is written f32}}
  %out[%i] = T(float32(%i))
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'U' is neither a dtype nor a type variable}}
  %out[%i] = U(%i)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'atan2' takes 2 value(s), got 1}}
  %out[%i] = atan2(%x[%i])
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'sum' needs a range}}
  %out[%i] = sum(%x[%i])
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%i' is already in use}}
  %out[%i] = sum(%x[%i] for %i < %n)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{there are 2 name(s), and 1 value(s)}}
  %a, %b = 1
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%n' is a tensor, a size or an axis}}
  %n = 3
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{whose iterations cannot change it; use 'loop'}}
  %s = 0 for (%i < %n) { %s += %x[%i] }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%s' is i32 before the loop, and T at the end of its block}}
  %s = i32(0) loop (%i < %n) { %s = %x[%i] }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%x' is an input}}
  %x[%i] = 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{a number alone does not tell the dtype of '%t'}}
  %t[%i < %n] = 0
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{the sizes do not tell how long '%t' may be}}
  for (%i < %n) { %t[%j < %ids[%i]] = %x[%i] }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{several iterations of the 'for' could write one element of '%out'}}
  for (%i < %n) { %out[%ids[%i]] = 1 }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{an iteration of the 'for' may use only its own elements}}
  for (1 <= %i < %n) { %out[%i] = %out[%i - 1] }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{a scatter cannot read its target}}
  %out[%ids[%i]] += %out[0] for %i < %n
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{comes from a reduction, so it needs an 'else'}}
  %out[%i] = %x[argmax(%x[%j] for %j < %n)]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{comes from a value that a loop carries, so it needs an 'else': end the line with 'else skip'}}
  %k = 0 loop (%i < %n) { %out[%k] = 1 %k += 1 }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{a scan runs along an axis of the element that its statement writes}}
  for (%i < %n) { %out[%i] = scan(%x[%i] along %i) }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{must share their axis and direction}}
  %out[%i] = scan(%x[%i] along %i) + scan(%x[%i] along reversed %i)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{the rows of a table must be equally long}}
  %t = [[1, 2], [3]]
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{a table is constant}}
  %t = [1, 2] %t[0] = 3
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{there is no function '@clmap'; did you mean '@clamp'?}}
  %out[%i] = @clmap(%x[%i], 0, 1)
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'@clamp' takes 3 value(s), got 1}}
  %out[%i] = @clamp(%x[%i])
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'sigmoid' is unknown; did you mean '@sigmoid'?}}
  %out[%i] = sigmoid(%x[%i])
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'call' cannot be under an 'if'}}
  if %n > 1 { call @softmax(%x) -> (%out) }
}

// -----

opsmith.def @f<T: float>(%x: T[%n], %ids: i32[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{cannot be used in an op with formulas}}
  %v = 1 iterate (%i < %n) attributes {a} {}
}

// -----

// expected-error @+1 {{'@f' would call itself without end}}
opsmith.func @f(%v) = @f(%v)
opsmith.def @g(%x: inout f32[]) { %x[] = @f(1) }

// -----

// expected-error @+1 {{'%x' is not defined; a function sees only its own parameters}}
opsmith.func @f(%value) = %x[]
opsmith.def @g(%x: inout f32[]) { %x[] = @f(1) }

// -----

opsmith.func @f(%v) { %w = %v }
// expected-error @+1 {{'@f' does not end in 'return'}}
opsmith.def @g(%x: inout f32[]) { %x[] = @f(1) }

// -----

opsmith.func @minus(%a, %b) = %a - %b
opsmith.def @g(%x: f32[%n]) -> (%out: f32[%n]) {
  // expected-error @+1 {{'from' must give the identity}}
  %out[%i] = scan(%x[%i] along %i by @minus from 0)
}

// -----

// expected-error @+1 {{this brace is never closed}}
opsmith.def @g(%x: inout f32[]) {
  %x[] = 1

// -----

opsmith.def @f<T: float>(%x: T[%n]) -> (%out: T[%n]) {
  // expected-error @+1 {{'%i' is both an axis and a tensor that is written}}
  %out[%i], %i[%i] = %x[%i], %x[%i]
}

// -----

// expected-error @+1 {{is always T here, so write that}}
opsmith.def @f<T: float>(%x: T[%n]) -> (%out: real<T>[%n]) {
  %out[%i] = real<T>(%x[%i])
}
