// RUN: opsmith-opt %s --opsmith-plan-kernels --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @below {{threads cannot keep an order; form the nests with gathers}}
  opsmith.nest [ordered %n] () {}
  return
}
