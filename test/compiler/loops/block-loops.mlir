// RUN: opsmith-opt %project/examples/spellings.mlir --opsmith-inline --opsmith-instantiate=dtypes=f32 %to-loops \
// RUN:   --opsmith-slice-scatters --opsmith-find-contractions --opsmith-block-loops | FileCheck %s
// RUN: opsmith-opt %s %to-loops --opsmith-find-contractions --opsmith-block-loops | FileCheck %s --check-prefix=LIMIT

// CHECK-LABEL: def @in_for.f32(
// CHECK-NOT:     cost

// A sum over two axes is nested, so that its inner sum is a contraction.
// CHECK-LABEL: def @quadratic_form.f32(
// CHECK:         loop parallel(%r < %m ceildiv %{{.*}}) cost
// CHECK:           contract (%i < %n)
// CHECK:           loop reduce(%j < %n)

// The sums of a block are stored, and then reduced. The loop as written remains.
// CHECK-LABEL: def @best_match.f32(
// CHECK:         loop parallel(%{{.*}} < %m ceildiv %[[ROWS:[0-9]+]]) cost
// CHECK-NEXT:      scratch "inner sums" [min(%[[ROWS]], {{.*}}), %n]
// CHECK:           contract
// CHECK:           loop reduce(%j < %n)
// CHECK:         } else {
// CHECK-NEXT:      loop parallel(%i < %m) {

// A pack is cut along its longest dimension.
// CHECK-LABEL: def @two_layers.f32(
// CHECK:         %[[LONGEST:.*]] = longest %batch
// CHECK:         loop parallel(%{{.*}} < %[[LONGEST]] ceildiv %{{.*}}, %others < %batch floordiv %[[LONGEST]]) cost
// CHECK:           get %x_view[(%others, %{{.*}}), %p]

// The softmax stays row by row, and passes its total on through scratch.
// CHECK-LABEL: def @attention.f32(
// CHECK:         loop parallel(%b < *%batch, %{{.*}} < %m ceildiv %{{.*}}) cost
// CHECK:           contract (%p < %d)
// CHECK:           loop parallel(%{{[a-z_0-9]+}} = {{[^,]*}}, {{[^,]*}}) {
// CHECK:             loop reduce(%j < %n)
// CHECK:             exp
// CHECK:             set %saved_values[
// CHECK:           get %saved_values[
// CHECK-NEXT:      contract (%j < %n)

// Only the blocked copy sums over the filters before it updates.
// CHECK-LABEL: def @conv_transpose.f32(
// CHECK:         loop parallel(%e < %q, %{{.*}} < %c ceildiv %{{.*}}) cost
// CHECK:           contract (%g < %f)
// CHECK:           loop sequential(%i < %kh, %j < %kw, %y < %h, %z < %w)
// CHECK:         } else {
// CHECK:           loop sequential(%g < %f, %i < %kh, %j < %kw, %y < %h, %z < %w)

// The limit on a block's scratch counts the sums of a map inside the `for`.
// LIMIT: 16777216 >= %n * %l
opsmith.def @best_token(%a: f32[%m, %k], %b: f32[%n, %l, %k]) -> (%out: f32[%m, %n]) {
  for (%i < %m) {
    map %out[at %i, %j] {
      %best = reduce max over (%t < %l) : f32 {
        %sum = reduce add over (%p < %k) : f32 {
          %x = load %a[%i, %p] : f32
          %y = load %b[%j, %t, %p] : f32
          %xy = mul %x, %y : f32
          yield %xy : f32
        }
        yield %sum : f32
      }
      yield %best : f32
    }
  }
}
