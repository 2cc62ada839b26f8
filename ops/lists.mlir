opsmith.def @stack<T: any>(%xs: list<%n, T[*%outer, *%inner]>, %axis: axis<%outer> = 0)
    -> (%out: T[*%outer, %n, *%inner])
    doc "Joins tensors of one shape along a new axis." {
  map %out[%o, %i, %r] {
    %v = load %xs[%i][%o, %r] : T
    yield %v : T
  }
}

opsmith.def @unstack<T: any>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer> = 0)
    -> (%parts: list<%n, T[*%outer, *%inner]>)
    doc "Copies each slice along an axis to a tensor of its own." {
  map %parts[%i][%o, %r] {
    %v = load %x[%o, %i, %r] : T
    yield %v : T
  }
}

opsmith.def @concat<T: any>(
    %xs: list<%n, T[*%outer, each %size, *%inner]>, %axis: axis<%outer> = 0)
    -> (%out: T[*%outer, sum(%size), *%inner])
    doc "Joins tensors along an axis. They agree on all the others." {
  map %out[%o, (%i, %j), %r] {
    %v = load %xs[%i][%o, %j, %r] : T
    yield %v : T
  }
}

opsmith.def @split<T: any>(
    %x: T[*%outer, sum(%size), *%inner], %sizes: list<%n, each %size>, %axis: axis<%outer> = 0)
    -> (%parts: list<%n, T[*%outer, each %size, *%inner]>)
    doc "Copies x in parts of these sizes along an axis. A part may be empty." {
  map %parts[%i][%o, %j, %r] {
    %v = load %x[%o, (%i, %j), %r] : T
    yield %v : T
  }
}
