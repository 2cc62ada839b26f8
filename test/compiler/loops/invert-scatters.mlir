// RUN: opsmith-opt %s %to-loops --opsmith-invert-scatters | FileCheck %s

// CHECK-LABEL: def @column_sums(
// CHECK:         loop parallel(%j < %n) {
// CHECK:           %[[SUM:.*]] = loop reduce(%i < %m)
// CHECK:           set %y_view[%j], %[[SUM]]
opsmith.def @column_sums(%x: f32[%m, %n]) -> (%y: f32[%n]) {
  scatter add %y from 0 over (%i < %m, %j < %n) {
    %v = load %x[%i, %j] : f32
    put %v at [%j] : f32
  }
}

// With no value to combine, an element keeps its bits.
// CHECK-LABEL: def @raise(
// CHECK:           %[[PEAK:.*]] = loop reduce(%i < %m)
// CHECK:           %[[OLD:.*]] = get %y_view[%j]
// CHECK-NEXT:      %[[NEW:.*]] = max %[[OLD]], %[[PEAK]]
// CHECK-NEXT:      %[[ANY:.*]] = expr %m > 0
// CHECK-NEXT:      select %[[ANY]], %[[NEW]], %[[OLD]]
opsmith.def @raise(%x: f32[%m, %n], %y: inout f32[%n]) {
  scatter max %y over (%i < %m, %j < %n) {
    %v = load %x[%i, %j] : f32
    put %v at [%j] : f32
  }
}

// CHECK-LABEL: def @in_order(
// CHECK:         update set
// CHECK:         update mul
// CHECK:         update add
opsmith.def @in_order(%y: inout f32[%n], %m: index, %v: f32) {
  scatter set %y over (%i < %m, %j < %n) { put %v at [%j] : f32 }
  scatter mul %y over (%i < %m, %j < %n) { put %v at [%j] : f32 }
  scatter add %y over (%i < %m, %j < %n) { put %v at [%i + %j] else skip : f32 }
}
