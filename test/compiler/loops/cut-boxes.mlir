// RUN: opsmith-opt %s %to-loops --opsmith-cut-boxes | FileCheck %s

// CHECK-LABEL: def @pad(
// CHECK:         scf.for
// CHECK:           refuse_if {{.*}} overflow "the index into *s of 'x' overflows"
// CHECK-NOT:       refuse_if
// CHECK:         prepare
// CHECK:         runtime "boxes_begin"(%[[BOXES:[^,]*]],
// CHECK:         scf.while
// CHECK-NEXT:      runtime "boxes_next"(%[[BOXES]])
// CHECK:           %[[OWN:.*]] = {{.*}}window %[[BOXES]][0]
// CHECK-NEXT:      %[[SHIFTED:.*]] = {{.*}}window %[[BOXES]][1]{{$}}
// CHECK:           scf.if
// CHECK-NEXT:        loop parallel(%[[P:.*]] < *%padded)
// CHECK-NEXT:          %[[V:.*]] = get %x_view[%[[P]] + %[[SHIFTED]]] : f32
// CHECK-NEXT:          set %y_view[%[[P]] + %[[OWN]]], %[[V]]
// CHECK:           else
// CHECK-NEXT:        loop parallel(%[[P:.*]] < *%padded)
// CHECK-NEXT:          set %y_view[%[[P]] + %[[OWN]]], %value
opsmith.def @pad(%x: f32[*%s], %k: index<%s>, %value: f32) -> (%y: f32[*%padded])
    let *%padded = %s + 2 * %k {
  map %y[%p] {
    %v = load %x[%p - %k] else %value : f32
    yield %v : f32
  }
}

// With no `else`, the range is checked, and one loop serves all boxes.
// CHECK-LABEL: def @reverse(
// CHECK:         refuse_if {{.*}} index "the index into dimension {} in *s of 'x' may run from
// CHECK:         prepare
// CHECK:         window {{.*}}[1] may_reverse
// CHECK-NOT:     scf.if
// CHECK:         loop parallel
opsmith.def @reverse(%x: f32[*%s]) -> (%y: f32[*%s]) {
  map %y[%p] {
    %v = load %x[%s - 1 - %p] : f32
    yield %v : f32
  }
}

// With two guards, the boxes in which either fails share a loop with masks.
// CHECK-LABEL: def @difference(
// CHECK:         loop parallel
// CHECK-NOT:       if
// CHECK:         else
// CHECK-NEXT:    loop parallel
// CHECK-COUNT-2:   get %x_view{{.*}} if
opsmith.def @difference(%x: f32[*%s]) -> (%y: f32[*%s]) {
  map %y[%p] {
    %next = load %x[%p + 1] else 0 : f32
    %previous = load %x[%p - 1] else 0 : f32
    %v = sub %next, %previous : f32
    yield %v : f32
  }
}

// CHECK-LABEL: def @plain(
// CHECK-NOT:     boxes
opsmith.def @plain(%x: f32[*%s]) -> (%y: f32[*%s]) {
  map %y[%p] {
    %v = load %x[%p] : f32
    yield %v : f32
  }
}
