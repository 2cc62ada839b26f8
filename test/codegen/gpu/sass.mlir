// REQUIRES: toolkit, nvdisasm
// RUN: opsmith compile %s --emit ptx -o %t.ptx
// RUN: ptxas --warn-on-spills --warning-as-error %t.ptx -o %t.cubin --gpu-name sm_90
// RUN: %nvdisasm -c %t.cubin | awk '/^\.text/ { name = $1 } /HMMA|IMMA|LDGSTS|LDSM/ { print name, $2, $3 }' > %t.sass
// RUN: FileCheck %s < %t.sass
// This verifies the IR after each pass.
// RUN: opsmith-opt %s --opsmith-cuda-pipeline=stop-after=loops -o /dev/null

// CHECK-DAG: halves{{.*}} HMMA.16816.F32{{ }}
// CHECK-DAG: halves{{.*}} LDGSTS.E.BYPASS.128
// CHECK-DAG: halves{{.*}} LDSM.16.MT88.4
opsmith.def @halves(%a: f16[%m, %k], %b: f16[%k, %n]) -> (%out: f16[%m, %n]) {
  %out[%i, %j] = sum(%a[%i, %p] * %b[%p, %j] for %p < %k)
}

// CHECK-DAG: bytes{{.*}} IMMA.16832.S8.U8
// CHECK-DAG: bytes{{.*}} LDGSTS.E.BYPASS.128
opsmith.def @bytes(%a: i8[%m, %k], %b: ui8[%n, %k]) -> (%out: i32[%m, %n]) {
  %out[%i, %j] = sum(i32(%a[%i, %p]) * i32(%b[%j, %p]) for %p < %k)
}

// CHECK-DAG: sweep{{.*}} HMMA.16816.F32.BF16
// CHECK-DAG: sweep{{.*}} LDGSTS.E.BYPASS.128
opsmith.def @sweep(%q: bf16[%n, %d], %k: bf16[%n, %d]) -> (%out: bf16[%n]) {
  %out[%i] = max(sum(%q[%i, %p] * %k[%j, %p] for %p < %d) for %j <= %i)
}
