// RUN: opsmith-opt %project/examples/spellings.mlir --opsmith-inline --opsmith-instantiate=dtypes=f32 %to-loops \
// RUN:   --opsmith-find-contractions | FileCheck %s --check-prefix=SPELLED
// RUN: opsmith-opt %s %to-loops --opsmith-find-contractions | FileCheck %s

// The weight and the sign join the right factor. The scale moves along both axes, so it multiplies the sum.
// SPELLED-LABEL: def @weighted.f32(
// SPELLED:         %[[SUM:.*]] = contract (%p < %k) : f32 {
// SPELLED-NEXT:      %[[X:.*]] = get %a_view[%i, %p]
// SPELLED:           get %w_view[%p]
// SPELLED:           %[[Y:.*]] = neg
// SPELLED-NEXT:      yield %[[X]], %[[Y]]
// SPELLED:         %[[ANY:.*]] = expr %k > 0
// SPELLED-NEXT:    %[[SCALE:.*]] = get %scale_view[%i, %j] if %[[ANY]]
// SPELLED-NEXT:    mul %[[SUM]], %[[SCALE]]

// SPELLED-LABEL: def @divided.f32(
// SPELLED:         contract
// SPELLED:           %[[Y:.*]] = div %{{.*}}, %by
// SPELLED-NEXT:      yield %{{.*}}, %[[Y]]

// SPELLED-LABEL:   def @commutator.f32(
// SPELLED-COUNT-2:   contract (%p < %n)
// SPELLED-NOT:       reduce
// SPELLED-LABEL:   def @gated.f32(
// SPELLED-COUNT-2:   contract (%p < %k)
// SPELLED-NOT:       reduce
// SPELLED-LABEL:   def @over_heads.f32(
// SPELLED:           contract (%e < %h, %p < %k)
// SPELLED-LABEL:   def @distances.f32(
// SPELLED:           contract (%p < %k)
// SPELLED-COUNT-2:   loop reduce(%p < %k) from (%{{[0-9]+}}) : f32 {
// SPELLED-NOT:       reduce
// SPELLED-LABEL:   def @best_match.f32(

// CHECK-LABEL: def @widened(
// CHECK:         %[[SUM:.*]] = contract (%p < %k) : i32 {
// CHECK:           yield %{{.*}} : i8, ui8
// CHECK:         mul %[[SUM]], %scale
opsmith.def @widened(%a: i8[%m, %k], %b: ui8[%k, %n], %scale: i32) -> (%out: i32[%m, %n]) {
  map %out[%i, %j] {
    %sum = reduce add over (%p < %k) : i32 {
      %x = load %a[%i, %p] : i8
      %y = load %b[%p, %j] : ui8
      %wide_x = cast %x : i8 to i32
      %wide_y = cast %y : ui8 to i32
      %xy = mul %wide_x, %wide_y : i32
      %term = mul %scale, %xy : i32
      yield %term : i32
    }
    yield %sum : i32
  }
}

// CHECK-LABEL: def @no_product(
// CHECK-NOT:     contract
opsmith.def @no_product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  map %out[%i, %j] {
    %sum = reduce add over (%p < %k) : f32 {
      %x = load %a[%i, %p] : f32
      %y = load %b[%p, %j] : f32
      %gap = sub %x, %y : f32
      %square = mul %gap, %gap : f32
      yield %square : f32
    }
    yield %sum : f32
  }
}
