// Ops over lists, subscripts and loaded indices, as a user would write them.

opsmith.def @step<T: float>(
    %weights: inout list<%n, T[each *%shape]>, %gradients: list<%n, T[each *%shape]>, %rates: T[%n]) {
  map %weights[%i][%e] {
    %w = load %weights[%i][%e] : T
    %g = load %gradients[%i][%e] : T
    %rate = load %rates[%i] : T
    %change = mul %g, %rate : T
    %next = sub %w, %change : T
    yield %next : T
  }
}

opsmith.def @pad_rows<T: number>(%rows: list<%n, T[each %size]>, %width: index) -> (%out: T[%n, %width]) {
  map %out[%i, %j] {
    %number = cast %i : index to T
    %v = load %rows[%i][%j] else %number : T
    yield %v : T
  }
}

opsmith.def @reverse_heads<T: any>(%rows: list<%n, T[each %size]>, %k: index) -> (%out: T[%n, %k]) {
  map %out[%i, %j] {
    %v = load %rows[%i][%size - 1 - %j] : T
    yield %v : T
  }
}

opsmith.def @add_lists<T: number>(%a: list<%n, T[*%s]>, %b: list<%n, T[*%s]>) -> (%out: T[*%s, %n]) {
  map %out[%e, %i] {
    %x = load %a[%i][%e] : T
    %y = load %b[%i][%e] : T
    %sum = add %x, %y : T
    yield %sum : T
  }
}

opsmith.def @ranges<T: number>(%sizes: list<%n, each %size>) -> (%out: list<%n, T[each %size]>) {
  map %out[%i][%j] {
    %v = cast %j : index to T
    yield %v : T
  }
}

opsmith.def @getitem<T: any>(%x: T[*%picked], %index: subscript<%x>) -> (%out: T[*%picked]) {
  map %out[%p] {
    %v = load %x[%p] : T
    yield %v : T
  }
}

opsmith.def @increase<T: number>(%x: inout T[*%picked], %index: subscript<%x>, %by: T[broadcast *%picked] or T) {
  map %x[%p] {
    %old = load %x[%p] : T
    %more = load %by[%p] : T
    %sum = add %old, %more : T
    yield %sum : T
  }
}

opsmith.def @embedding<T: any, I: [i8, i32, i64, ui64]>(%table: T[%n, *%row], %ids: I[*%batch]) -> (%out: T[*%batch, *%row]) {
  map %out[%b, %e] {
    %id = load %ids[%b] : I
    %i = cast %id : I to index
    %v = load %table[%i, %e] : T
    yield %v : T
  }
}

opsmith.def @gather<T: any>(%x: T[%n, %m], %columns: i64[%n, %k]) -> (%out: T[%n, %k]) {
  map %out[%i, %j] {
    %loaded = load %columns[%i, %j] : i64
    %column = cast %loaded : i64 to index
    %v = load %x[%i, %column] else 9 : T
    yield %v : T
  }
}

opsmith.def @follow<T: any>(%x: T[%n], %links: i32[%m], %starts: i32[%k]) -> (%out: T[%k]) {
  map %out[%i] {
    %start = load %starts[%i] : i32
    %first = cast %start : i32 to index
    %link = load %links[%first] : i32
    %second = cast %link : i32 to index
    %v = load %x[2 * %second + %i mod 2] : T
    yield %v : T
  }
}

opsmith.def @index_add<T: number>(%x: inout T[%n, %d], %rows: i64[%k], %v: T[%k, %d]) {
  scatter add %x over (%i < %k, %j < %d) {
    %loaded = load %rows[%i] : i64
    %row = cast %loaded : i64 to index
    %e = load %v[%i, %j] : T
    put %e at [%row, %j] : T
  }
}
