opsmith.def @int<T: [f32]>(%for: inout T[%n], %context: T, %errno: index = 0)
    doc "Ends */ a comment, starts /* one, and has a trigraph ??/" "and \"quotes\", $(x) and é." {
  map %for[%i] { yield %context : T }
}
