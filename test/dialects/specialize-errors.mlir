// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{an op has one 'specialize' clause, which may name several sizes}}
opsmith.def @f(%x: inout f32[%m, %n]) specialize %m specialize %n {}

// -----

// expected-error @below {{this needs one value for each size that 'specialize' names}}
opsmith.def @f(%x: inout f32[%m, %n]) specialize %m, %n for 3, 3 {}

// -----

// expected-error @below {{this needs one value for each size that 'specialize' names}}
opsmith.def @f(%x: inout f32[%n]) specialize %n for [3, 5] {}

// -----

// expected-error @below {{expected integer value}}
opsmith.def @f(%x: inout f32[%m, %n]) specialize %n for %m {}

// -----

// expected-error @below {{'specialize' takes sizes and indices, once each}}
opsmith.def @f(%x: inout f32[%n]) specialize %n, %n {}

// -----

// expected-error @below {{It cannot take a tensor, a scalar, a pack, or a size of a list}}
opsmith.def @f(%x: inout f32[%n]) specialize %x {}

// -----

// expected-error @below {{It cannot take a tensor, a scalar, a pack, or a size of a list}}
opsmith.def @f(%x: inout f32[%n], %by: f32) specialize %by {}

// -----

// expected-error @below {{It cannot take a tensor, a scalar, a pack, or a size of a list}}
opsmith.def @f(%x: inout f32[*%s]) specialize %s {}

// -----

// expected-error @below {{It cannot take a tensor, a scalar, a pack, or a size of a list}}
opsmith.def @f(%xs: list<%count, f32[%n]>, %y: inout f32[]) specialize %count {}

// -----

// expected-error @below {{It cannot take a tensor, a scalar, a pack, or a size of a list}}
opsmith.def @f(%xs: list<%count, f32[each %n]>, %y: inout f32[]) specialize %n {}

// -----

// expected-error @below {{'%k'}}
opsmith.def @f(%x: inout f32[%n]) specialize %k {}

// -----

// expected-error @below {{'specialize' takes at most 4 sizes, and 16 sets of values}}
opsmith.def @f(%x: inout f32[%a, %b, %c, %d, %e]) specialize %a, %b, %c, %d, %e {}

// -----

// expected-error @below {{'specialize' takes at most 4 sizes, and 16 sets of values}}
opsmith.def @f(%x: inout f32[%n])
    specialize %n for 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17 {}

// -----

// expected-error @below {{an instance is specialized for one set of values}}
opsmith.def @f.only(%x: inout f32[%n]) specialize %n for 3, 5 {}

// -----

// expected-error @below {{expected 'when'}}
opsmith.def @f(%x: inout f32[%n]) shortcut %n < 4 {}
