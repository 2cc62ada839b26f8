// An ordered axis keeps its order in vector code.
//
// No source op reads the tensor that it scatters to. So these read a stand-in, %z, and an edit of
// their nests makes them read %y in its place: the first becomes `y[i + 1] = x[i] + y[i]` for
// a = 1 and b = 0. The edit also follows the write of @reread by a read of the same element.
// Inputs/ordered-axes.c compares each with a plain loop.
//
// DEFINE: %{cpu} =
// DEFINE: %{compile} = opsmith compile %s --cpu %{cpu}
// DEFINE: %{check} = %{compile} --stop-after nests \
// DEFINE:   | sed -E -e 's/read %%z_data/read %%y_data/' \
// DEFINE:       -e '/func @reread/,/return/s/^ *write %%[0-9]+ to (%%y_data.[^]]*). : f32/&\n%%again = read \1 : index] -> f32\n%%twice = arith.addf %%again, %%again : f32\nwrite %%twice to \1] : f32/' \
// DEFINE:   > %t/nests.mlir \
// DEFINE:   && %{compile} --resume %t/nests.mlir -o %t/libordered.so \
// DEFINE:   && cc %S/Inputs/ordered-axes.c -I%t -L%t -lordered -Wl,-rpath,%t -o %t/check \
// DEFINE:   && %t/check | FileCheck %s
// RUN: rm -rf %t && mkdir %t
// REDEFINE: %{cpu} = x86-64-v2
// RUN: %{check}
// REDEFINE: %{cpu} = native
// RUN: %{check}

// CHECK:      the sum of 1000 ones is 1000
// CHECK-NEXT: 0 calls are wrong

opsmith.def @shifted(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[%i + %b] : f32
    %sum = add %u, %v : f32
    put %sum at [%i + %a] : f32
  }
}

// Guards cut the row into segments, and the read moves twice as fast as the write.
opsmith.def @guarded(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[2 * %i + %b] else 1 : f32
    %sum = add %u, %v : f32
    put %sum at [%i + %a] else skip : f32
  }
}

opsmith.def @falling(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[%n - %i + %b] : f32
    %sum = add %u, %v : f32
    put %sum at [%i + %a] : f32
  }
}

// Every iteration reads one element, which one of them may write.
opsmith.def @uniform(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[%b] : f32
    %sum = add %u, %v : f32
    put %sum at [%i + %a] : f32
  }
}

opsmith.def @gathered(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[%i floordiv 2 + %b] : f32
    %sum = add %u, %v : f32
    put %sum at [%i + %a] : f32
  }
}

// Each row reads where the one before it wrote, if %a - %b is the length of a row.
opsmith.def @rows(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%r < 3, %i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[%r * %n + %i + %b] : f32
    %sum = add %u, %v : f32
    put %sum at [%r * %n + %i + %a] : f32
  }
}

opsmith.def @reread(%y: inout f32[%m], %z: f32[%m], %x: f32[%n], %a: index, %b: index) {
  scatter set %y over (%i < %n) {
    %u = load %x[%i] : f32
    %v = load %z[%i + %b] : f32
    %quarter = constant 0.25 : f32
    %sum = add %u, %v : f32
    %less = mul %sum, %quarter : f32
    put %less at [%i + %a] : f32
  }
}
