// The number theory for solving `a * i = b (mod m)`. A scatter that is inverted into a gather
// solves that to find the iterations that write one element.
#include "runtime/generated.h"

int64_t opsmith_rt_gcd(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// Euclid's algorithm, in which each remainder is kept as a multiple of `number`. No multiple
// exceeds the modulus in magnitude.
int64_t opsmith_rt_inverse(int64_t number, int64_t modulus) {
  int64_t a = modulus, a_times = 0, b = number % modulus, b_times = 1;
  while (b) {
    int64_t quotient = a / b, rest = a % b, rest_times = a_times - quotient * b_times;
    a = b;
    a_times = b_times;
    b = rest;
    b_times = rest_times;
  }
  return a_times < 0 ? a_times + modulus : a_times;
}
