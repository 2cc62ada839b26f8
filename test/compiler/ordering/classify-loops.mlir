// RUN: opsmith-opt %s --opsmith-classify-loops --verify-diagnostics | FileCheck %s

// Three loops become what the formula gives, with no zeros first.
// CHECK-LABEL: def @product
// CHECK-NEXT:    map %out[%i, %j] {
// CHECK:           %[[SUM:.*]] = reduce add over (%p < %k)
// CHECK:           yield %[[SUM]]
opsmith.def @product(%a: f32[%m, %k], %b: f32[%k, %n]) -> (%out: f32[%m, %n]) {
  %out[%i, %j] = 0
  // expected-remark @+1 {{the loop over 'i' is parallel}}
  loop (%i < %m) {
    // expected-remark @+1 {{the loop over 'p' is a reduction into 'out'}}
    loop (%p < %k) {
      // expected-remark @+1 {{the loop over 'j' is parallel}}
      loop (%j < %n) { %out[%i, %j] += %a[%i, %p] * %b[%p, %j] }
    }
  }
}

// A comparison passes over NaN, so the reduction must too. A count is a sum.
// CHECK-LABEL: def @peak_and_count
// CHECK:         %[[LEAST:.*]] = constant -inf
// CHECK:         reduce max, add over (%i < %n)
// CHECK:           compare gt %{{.*}}, %[[LEAST]]
opsmith.def @peak_and_count(%x: f32[%n]) -> (%peak: f32[], %count: i64[]) {
  %top, %kept = f32(-inf), 0
  // expected-remark @+1 {{the loop over 'i' is a reduction of 'top', 'kept'}}
  loop (%i < %n) {
    if %x[%i] > %top { %top = %x[%i] }
    if %x[%i] > 0 { %kept += 1 }
  }
  %peak[], %count[] = %top, %kept
}

// CHECK-LABEL: def @search
// CHECK:         reduce from inf, inf over (%i < %n) : f32, i64
opsmith.def @search(%x: f32[%n]) -> (%out: i64[]) {
  %least, %at = f32(inf), -1
  // expected-remark @+1 {{is a reduction, which finds an extreme and its place}}
  loop (%i < %n) {
    if %x[%i] < %least { %least, %at = %x[%i], %i }
  }
  %out[] = %at
}

// The sum reads its terms back from the temp that holds them.
// CHECK-LABEL: def @shares
// CHECK:         map %w[%j] {
// CHECK:           exp
// CHECK:         reduce add over (%j < %n)
// CHECK-NEXT:      load %w[%j]
opsmith.def @shares(%x: f32[%n]) -> (%out: f32[%n]) {
  %w = temp f32[%n]
  %total = 0
  // expected-remark @+1 {{is parallel, and a reduction of 'total'}}
  loop (%j < %n) {
    %w[%j] = exp(%x[%j])
    %total += %w[%j]
  }
  %out[%j] = %w[%j] / %total
}

// CHECK-LABEL: def @segment_peaks
// CHECK:         scatter max %out {{.*}}over (%i < %n, %j < %d)
opsmith.def @segment_peaks(%x: f32[%n, %d], %ids: i64[%n], %start: f32[%m, %d])
    -> (%out: f32[%m, %d]) {
  %out[%i, %j] = %start[%i, %j]
  // expected-remark @+1 {{the loop over 'i' is a scatter into 'out'}}
  loop (%i < %n) { %out[%ids[%i], %j] = max(%out[%ids[%i], %j], %x[%i, %j]) }
}

// Subscripts are split by the factors of their dimension, and a shifted range starts at 0.
// CHECK-LABEL: def @flat
// CHECK:         map %out[(%i, %j)] {
// CHECK-NEXT:      load %x[%i + 1, %j]
opsmith.def @flat(%x: f32[%h, %w]) -> (%out: f32[(%rows, %w)]) let %rows = %h - 1 {
  // expected-remark @+1 {{is parallel}}
  loop (%i < %rows) {
    // expected-remark @+1 {{is parallel}}
    loop (%j < %w) { %out[%i * %w + %j] = %x[%i + 1, %j] }
  }
}

// A buffer that each row overwrites becomes private to it.
// CHECK-LABEL: def @buffer
// CHECK:         for (%i < %m) {
// CHECK-NEXT:      %row = temp
opsmith.def @buffer(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  %row = temp f32[%n]
  // expected-remark @+1 {{is parallel}}
  loop (%i < %m) {
    %row[%j] = exp(%x[%i, %j])
    %out[%i, %j] = %row[%j] - %row[%n - 1 - %j]
  }
}

// The columns move outside, and the last row is carried. Nothing is filled with zeros but row 0.
// CHECK-LABEL: def @columns
// CHECK:         for (%j < %n) {
// CHECK:           iterate (1 <= %i < %m) from (%[[LAST:.*]] = %{{.*}}) : f32 {
// CHECK:             add %{{.*}}, %[[LAST]]
opsmith.def @columns(%x: inout f32[%m, %n]) {
  // expected-remark @+1 {{It runs inside the parallel 'j'}}
  loop (1 <= %i < %m) { %x[%i, %j] += %x[%i - 1, %j] }
}

// A recurrence reads only what it has written, so its result needs no zeros.
// CHECK-LABEL: def @recurrence
// CHECK-NOT:     map
// CHECK:         iterate (%i < %n)
opsmith.def @recurrence(%x: f32[%n]) -> (%y: f32[%n]) {
  // expected-remark @+1 {{in order, since an iteration may read an element of 'y' that another one writes}}
  loop (%i < %n) { %y[%i] = %x[%i] + %y[%i - 2] else 0 }
}

// Each of these would give another result in another order.
// CHECK-LABEL: def @ordered
// CHECK-NOT:     {{reduce|scatter}}
opsmith.def @ordered(%x: f32[%n], %ids: i64[%n], %y: inout f32[%n], %z: inout f32[%n]) {
  %product, %last, %total = f32(1), f32(0), f32(0)
  // expected-remark @+1 {{in order, since 'product' passes from one iteration to the next}}
  loop (%i < %n) { %product *= %x[%i] }
  // expected-remark @+1 {{in order, since 'last' passes}}
  loop (%i < %n) { %last = %last if %last > %x[%i] else %x[%i] }
  // expected-remark @+1 {{in order, since 'total' passes}}
  loop (%i < %n) {
    %total += %x[%i]
    %y[%i] = %total + %product + %last
  }
  // expected-remark @+1 {{in order, since an iteration may read an element of 'y'}}
  loop (%i < %n) { %y[%i] = %y[%n - 1 - %i] }
  // expected-remark @+1 {{in order, since two iterations may write the same element of 'y'}}
  loop reversed (%i < %n) { %y[%ids[%i]] = %x[%i] }
  // expected-remark @+1 {{in order, since an iteration may read an element of 'z'}}
  loop (%i < %n - 1) { %z[%i], %z[%i + 1] = %z[%i] + 1, 2 * %z[%i + 1] }
}
