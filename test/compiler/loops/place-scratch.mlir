// RUN: opsmith-opt %s --opsmith-place-scratch | FileCheck %s

// CHECK-LABEL: def @stacked(
// CHECK:         runtime "reserve_area"
// CHECK:         "the byte count of 'second' overflows"
// CHECK:         runtime "reserve"
// CHECK:         prepare
// CHECK-NEXT:    scratch "whole" [%m, %n] at 0 {area = 0 : i64}
// CHECK:           scratch "first" [%n] at 0 :
// CHECK-NEXT:      scratch "second" [%n] at 4 * %n ceildiv 64 * 64 :
// CHECK:           scratch "later" [%n] at 0 :
opsmith.def @stacked(%y: inout f32[%m, %n], %v: f32) {
  %out = view %y : <f32>
  prepare
  %whole = scratch "whole" [%m, %n] : <f32>
  loop parallel(%i < %m) {
    %first = scratch "first" [%n] : <f16>
    %second = scratch "second" [%n] : <f32>
    set %whole[%i, 0], %v : f32
  }
  loop parallel(%i < %m) {
    %later = scratch "later" [%n] : <f32>
  }
}
