// The `print` statement.
#include "runtime/generated.h"
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// Prints the fewest digits that read back as the same number.
static void print_real(double number, bool is_single, bool shows_sign) {
  char text[32];
  for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; ++digits) {
    (void)snprintf(text, sizeof text, shows_sign ? "%+.*g" : "%.*g", digits,
                   number == number ? number : __builtin_fabs(number));
    if (is_single ? strtof(text, NULL) == (float)number : strtod(text, NULL) == number)
      break;
  }
  (void)fputs(text, stdout);
}

void opsmith_rt_print(int64_t holds, const char *text, const int64_t *values) {
  if (!holds)
    return;
  flockfile(stdout);
  for (; *text; ++text) {
    if (text[0] != '{' || text[1] == '{') {
      (void)putchar(*text);
      text += *text == '{';
      continue;
    }
    char kind = text[1];
    text += 2;
    double real;
    memcpy(&real, values, sizeof real);
    if (kind == 'i')
      (void)printf("%" PRId64, *values);
    else if (kind == 'u')
      (void)printf("%" PRIu64, (uint64_t)*values);
    else if (kind == 'b')
      (void)fputs(*values ? "true" : "false", stdout);
    else
      print_real(real, kind == 'f' || kind == 'F', kind == 'F' || kind == 'D');
    ++values;
  }
  (void)putchar('\n');
  (void)fflush(stdout);
  funlockfile(stdout);
}
