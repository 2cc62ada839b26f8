opsmith.def @stack<T: any>(%xs: list<%n, T[*%outer, *%inner]>, %axis: axis<%outer> = 0)
    -> (%out: T[*%outer, %n, *%inner])
    doc "Joins tensors of one shape along a new axis." {
  %out[%o, %i, %r] = %xs[%i][%o, %r]
}

opsmith.def @unstack<T: any>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer> = 0)
    -> (%parts: list<%n, T[*%outer, *%inner]>)
    doc "Copies each slice along an axis to a tensor of its own." {
  %parts[%i][%o, %r] = %x[%o, %i, %r]
}

opsmith.def @concat<T: any>(
    %xs: list<%n, T[*%outer, each %size, *%inner]>, %axis: axis<%outer> = 0)
    -> (%out: T[*%outer, sum(%size), *%inner])
    doc "Joins tensors along an axis. They agree on all the others." {
  %out[%o, (%i, %j), %r] = %xs[%i][%o, %j, %r]
}

opsmith.def @split<T: any>(
    %x: T[*%outer, sum(%size), *%inner], %sizes: list<%n, each %size>, %axis: axis<%outer> = 0)
    -> (%parts: list<%n, T[*%outer, each %size, *%inner]>)
    doc "Copies x in parts of these sizes along an axis. A part may be empty." {
  %parts[%i][%o, %j, %r] = %x[%o, (%i, %j), %r]
}
