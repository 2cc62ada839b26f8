// RUN: opsmith-opt %s -o %t.once
// RUN: opsmith-opt %t.once | diff - %t.once
// RUN: opsmith-opt %t.once --mlir-print-op-generic | opsmith-opt | FileCheck %s --check-prefix=GENERIC
// RUN: FileCheck %s < %t.once

// GENERIC: gradient private @both of @scale(%x, %by) -> (%y)
// GENERIC: gradient of @scale

opsmith.def @scale(%x: f32[%n], %by: f32) -> (%y: f32[%n]) {
  %y[%i] = %by * %x[%i]
}

// CHECK:      gradient @all of @scale{{$}}
// CHECK-NEXT: gradient @inputs of @scale(%x){{$}}
// CHECK-NEXT: gradient @outputs of @scale -> (%y){{$}}
// CHECK-NEXT: gradient private @both of @scale(%x, %by) -> (%y){{$}}
opsmith.gradient @all of @scale
opsmith.gradient @inputs of @scale(%x)
opsmith.gradient @outputs of @scale -> (%y)
opsmith.gradient private @both of @scale(%x, %by) -> (%y)

// CHECK-LABEL: def @written(
// CHECK-NEXT:    doc "By hand."
// CHECK-NEXT:    gradient of @scale
// CHECK-NEXT:    require
opsmith.def @written(%y_grad: f32[%n], %y_value: f32[%n], %by: f32) -> (%x_grad: f32[%n])
    doc "By hand."
    require %n > 0, "it is empty"
    gradient of @scale {
  %x_grad[%i] = %by * %y_grad[%i]
}

// What a gradient's signature needs: one view of several tensors, and an input with a `let` pack.
// CHECK-LABEL: def @views(
// CHECK-SAME:    %order: permutation<%x, %y>
opsmith.def @views(%x: f32[*%s], %order: permutation<%x, %y>) -> (%y: f32[*%s]) {
  %y[%i] = %x[%i]
}

// CHECK-LABEL: def @crop(
// CHECK-SAME:    %whole: f32[*%padded]
opsmith.def @crop(%x: inout f32[*%s], %whole: f32[*%padded]) let *%padded = %s + 2 {
  %x[%i] = %whole[%i + 1]
}
