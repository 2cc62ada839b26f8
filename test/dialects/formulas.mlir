// RUN: opsmith-opt %s | opsmith-opt --mlir-print-debuginfo | opsmith-opt | FileCheck %s

// What formulas become. The output is read again, with its locations too.

// The literal and the index take the element's dtype, and the condition guards the load.
// CHECK-LABEL: def @guarded
// CHECK:         map %y[%i] {
// CHECK:           %[[inside:.*]] = test %i > 0
// CHECK:           load %x[%i - 1] if %[[inside]] : T
// CHECK:           cast %n : index to T
// CHECK:           select
opsmith.def @guarded<T: float>(%x: T[%n]) -> (%y: T[%n]) {
  %y[%i] = %x[%i - 1] / %n if %i > 0 else 0
}

// The state gets its dtype from the loop's block. The counter meets no float, and has no shadow.
// CHECK-LABEL: def @carried
// CHECK:         iterate reversed (%t < %n) from ({{.*}}) : f32, i64 {
opsmith.def @carried(%x: f32[%n]) -> (%y: f32[%n], %steps: i64[%n]) {
  %h, %count = 0, 0
  loop reversed (%t < %n) {
    %h = %h / 2 + %x[%t]
    %count += 1
    %y[%t], %steps[%t] = %h, %count
  }
}

// A product of indices that meets a float is computed as one alone.
// CHECK-LABEL: def @factorial
// CHECK:         reduce mul over (1 <= %k < %i + 1) : f64 {
opsmith.def @factorial(%x: f32[%n]) -> (%y: f32[%n]) {
  %y[%i] = %x[%i] / prod(%k for 1 <= %k <= %i)
}

// CHECK-LABEL: def @scanned
// CHECK:         reduce add along (%j) : i32 {
opsmith.def @scanned(%x: i32[%m, %n]) -> (%y: i32[%m, %n]) {
  %y[%i, %j] = scan(%x[%i, %j] along %j)
}

// CHECK-LABEL: def @chained
// CHECK:         require 0 < %n and %n < 9
opsmith.def @chained(%x: inout f32[%n]) require 0 < %n < 9, "no" {
  %x[%i] = 1
}

// Leading zeros do not count towards the limit on an integer's digits.
// CHECK-LABEL: def @leading_zeros
// CHECK:         constant 5 : i64
opsmith.def @leading_zeros(%x: inout i64[]) {
  %x[] = 000000000000000000000000000000000000000000000000000000000000000000000000000000005
}
