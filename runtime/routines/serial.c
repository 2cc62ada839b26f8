// Lets one thread at a time into the routines that are not thread-safe.
#include "runtime/routines/serial.h"
#include "runtime/routine.h"
#include <pthread.h>

// It is recursive, since a routine may call an op. No thread holds it in the child of a fork.
static pthread_mutex_t serial_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void reset_serial_lock(void) {
  serial_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, reset_serial_lock);
}

void opsmith_rt_invoke_serially(const Routine *routine, int64_t *frame) {
  pthread_mutex_lock(&serial_lock);
  routine->invoke(frame);
  pthread_mutex_unlock(&serial_lock);
}
