// A user's ops that treat each dimension of a pack apart. test_any_rank.py calls them.

opsmith.def @reflect(%x: i32[*%shape], %width: index<%shape> = 1) -> (%out: i32[*%padded])
    require each %width < %shape, "{width} is too wide to reflect in {shape}"
    let *%padded = %shape + 2 * %width {
  map %out[%p] {
    %last = eval %shape - 1
    %v = load %x[%last - abs(%last - abs(%p - %width))] : i32
    yield %v : i32
  }
}

opsmith.def @crop(%x: i32[*%shape], %start: index<%shape>, %size: index<%shape>, %step: index = 1)
    -> (%out: i32[*%cropped])
    let *%cropped = %size {
  map %out[%p] {
    %v = load %x[%start + %p * %step] : i32
    yield %v : i32
  }
}

// Every operator, and two guarded loads. The last term is each element's row-major position.
opsmith.def @scramble(%x: i32[*%shape], %a: index<%shape>, %b: index<%shape>) -> (%out: i32[*%wide])
    let *%wide = %shape + 5 {
  map %out[%p] {
    %first = load %x[min(max(%p * %a - 3, -%p), %shape, 9 - %p) ceildiv %b] else 1000 : i32
    %second = load %x[(%p * %p + %a * %p) mod (%b + 4) - (%p + %a) floordiv (%p + %b)] else 0 : i32
    %position = cast %p : index to i32
    %both = sub %first, %second : i32
    %all = add %both, %position : i32
    yield %all : i32
  }
}

// Shifts the images of a batch through a temp, and adds what the shift left at the same place.
opsmith.def @shift_and_add(%x: i32[*%batch, %c, *%space], %axis: axis<%batch>, %by: index<%space>)
    -> (%out: i32[*%batch, %c, *%space]) {
  %shifted = temp i32[*%batch, %c, *%space]
  map %shifted[%b, %i, %p] {
    %v = load %x[%b, %i + 1, %p - %by] else -1 : i32
    yield %v : i32
  }
  map %out[%b, %i, %p] {
    %v = load %shifted[%b, %i, %p] : i32
    %w = load %x[%b, %i, %p] : i32
    %sum = add %v, %w : i32
    yield %sum : i32
  }
}

// It can tell the order of the reduced dimensions, so the runtime must not merge them.
opsmith.def @weigh(%x: i32[*%kept, *%reduced], %weights: i32[*%reduced], %axis: axes<%reduced> = -1)
    -> (%out: i32[*%kept]) {
  map %out[%k] {
    %total = reduce add over (%r < %reduced) : i32 {
      %v = load %x[%k, %r] : i32
      %w = load %weights[%r] : i32
      %position = cast %r : index to i32
      %weighted = mul %v, %w : i32
      %term = add %weighted, %position : i32
      yield %term : i32
    }
    yield %total : i32
  }
}

opsmith.def @number_backwards(%x: inout i32[*%shape], %axes: reversal<%x>) {
  map %x[%p] {
    %position = cast %p : index to i32
    yield %position : i32
  }
}

opsmith.def @look_up(%ids: i32[*%shape], %axes: reversal<%ids>, %table: i32[%n])
    -> (%out: i32[*%shape]) {
  map %out[%p] {
    %id = load %ids[%p] : i32
    %i = cast %id : i32 to index
    %v = load %table[%i] : i32
    yield %v : i32
  }
}

opsmith.def @callers(%x: i32[%l, %m, %n])
    -> (%ends: i32[%m], %whole: i32[], %peaks: i32[%m, %n], %turned: i32[%n, %l, %m]) {
  call @sum(%x, [-1, 0]) -> (%ends)
  call @sum(%x) -> (%whole)
  call @amax(%x, 0) -> (%peaks)
  call @permute(%x, [2, 0, 1]) -> (%turned)
}

opsmith.def @middle_or_all(%x: i32[*%outer, %n, *%inner], %axis: axis<%outer>)
    -> (%middle: i32[*%outer, *%inner], %whole: i32[]) {
  call @sum(%x) -> (%middle)
  call @sum(%x) -> (%whole)
}
