// RUN: opsmith-opt %s --opsmith-inline --split-input-file --verify-diagnostics

// A loop over a list must turn out to be a map.
opsmith.def @running(%xs: inout list<%n, f32[%m]>) {
  loop (%t < %n) {
    %total = 0
    loop (%i < %m) {
      // expected-error @+1 {{only a map can run over the items of '%xs'}}
      %total += %xs[%t][%i]
      %xs[%t][%i] = %total
    }
  }
}

// -----

// The ranges do not show that rows of `%w` elements keep apart.
opsmith.def @overlapping(%x: f32[%h, %w]) -> (%out: f32[%h * %w + 1]) {
  for (%i < %h, %j <= %w) {
    // expected-error @+1 {{several iterations of the 'for' could write one element of '%out'}}
    %out[%i * %w + %j] = %x[%i, %j] else 0
  }
}
