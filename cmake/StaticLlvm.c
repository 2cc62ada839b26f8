// The functions that StaticLlvm.cmake links in place of others.
#include <stdint.h>
#include <sys/random.h>

void opsmith_do_nothing(void) {}

// Debian's LLVM names its temporary files with this. It is all that it needs of glibc 2.36.
uint32_t arc4random(void) {
  uint32_t number = 0;
  (void)!getrandom(&number, sizeof number, 0);
  return number;
}
