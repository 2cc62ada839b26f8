// RUN: opsmith-opt %s --opsmith-inline | FileCheck %s

opsmith.def @product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%c: f32[%m, %n]) {
  %c[%i, %j] = sum(%a[%i, %p] * %b[%p, %j] for %p < %k)
}

// The forward product is not needed, and each gradient is one sum of products.
// CHECK-LABEL: def @both(
// CHECK-SAME:    %a: f32[%m, %k], %b: f32[%k, %n], %c_grad: f32[%m, %n])
// CHECK-SAME:    -> (%a_grad: f32[%m, %k], %b_grad: f32[%k, %n])
// CHECK:         gradient of @product {
// CHECK-NEXT:    map %b_grad[%p, %j] {
// CHECK-NEXT:      reduce add over (%i < %m)
// CHECK-DAG:         load %c_grad[%i, %j]
// CHECK-DAG:         load %a[%i, %p]
// CHECK:         map %a_grad[%i, %p] {
// CHECK-NEXT:      reduce add over (%j < %n)
// CHECK-DAG:         load %c_grad[%i, %j]
// CHECK-DAG:         load %b[%p, %j]
// CHECK-NOT:     reduce
opsmith.gradient @both of @product

// CHECK-LABEL: def private @by_b(
// CHECK-SAME:    -> (%b_grad: f32[%k, %n])
// CHECK:         reduce add over (%i < %m)
// CHECK-NOT:     {{reduce|load %b\[}}
opsmith.gradient private @by_b of @product(%b)

// CHECK-LABEL: def @running(
opsmith.def @running(%x: f32[%n]) -> (%y: f32[%n]) {
  %y[%i] = scan(%x[%i] along %i)
}

// CHECK-LABEL: def @running_grad(
// CHECK:         reduce add along reversed
// CHECK-NEXT:      load %y_grad[
opsmith.gradient @running_grad of @running

opsmith.def @lookup<T: any>(%table: T[%v], %ids: i64[%n]) -> (%y: T[%n]) {
  %y[%i] = %table[%ids[%i]]
}

// Integers get no gradient, and a loaded index gives a scatter.
// CHECK-LABEL: def @lookup_grad<T: inexact>(
// CHECK-SAME:    -> (%table_grad: T[%v])
// CHECK:         scatter add %table_grad from 0 over (%i < %n)
opsmith.gradient @lookup_grad of @lookup

opsmith.def @recur(%x: f32[%m, %n]) -> (%y: f32[%m]) {
  for (%i < %m) {
    %h = f32(1)
    loop (%t < %n) { %h = %h * %x[%i, %t] }
    %y[%i] = %h
  }
}

// The tape holds one row.
// CHECK-LABEL: def @recur_grad(
// CHECK:         for (%i < %m) {
// CHECK:           %h_tape = temp f32[%n]
// CHECK:           iterate (%t < %n)
// CHECK:             store %h to %h_tape[%t]
// CHECK:           iterate reversed (%t < %n)
// CHECK:             load %h_tape[%t]
opsmith.gradient @recur_grad of @recur

opsmith.def @grow(%x: f32[%n]) -> (%y: f32[%n]) {
  %y[%i] = exp(%x[%i])
}
opsmith.def private @grow_grad(%y_value: f32[%n], %y_grad: f32[%n]) -> (%x_grad: f32[%n])
    gradient of @grow {
  %x_grad[%i] = 7 * %y_value[%i] * %y_grad[%i]
}
opsmith.def @caller(%z: f32[%n]) -> (%w: f32[%n]) {
  call @grow(%z) -> (%w)
}

// A caller's gradient uses the written one, which the 7 tells from a derived one.
// CHECK-LABEL: def @caller_grad(
// CHECK:         exp
// CHECK:         constant 7
opsmith.gradient @caller_grad of @caller

// CHECK-LABEL: def @second(
// CHECK-SAME:    %c_grad: f32[%m, %n], %b_grad_grad: f32[%k, %n]) -> (%a_grad: f32[%m, %k])
// CHECK:         gradient of @by_b {
opsmith.gradient @second of @by_b(%a)

// A factor with no batch gets a gradient with none, from an overload of its own.
// CHECK-LABEL: def @weight_grad<
// CHECK-SAME:    -> (%b_grad: T[%k, %n])
// CHECK:       def @weight_grad<
// CHECK-SAME:    -> (%b_grad: T[*%batch, %k, %n])
opsmith.gradient @weight_grad of @matmul(%b)
