// A call that is captured in a CUDA graph returns before its kernels have seen any data, so it
// cannot report a bad index itself. Its check instead writes a number to a word of pinned host
// memory, which says what op failed and how. Every later call reads that word, which costs no wait.
#include "runtime/cuda/replays.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/cuda/device.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// An op, and a way in which it can fail. A graph may outlive the op, so this has a copy of its
// name.
typedef struct CapturedCheck {
  struct CapturedCheck *earlier;
  int32_t number;
  OpsmithStatus status;
  char op[];
} CapturedCheck;

static pthread_mutex_t replays_lock = PTHREAD_MUTEX_INITIALIZER;
static CapturedCheck *captured_checks;
static int32_t *failed_check; // its number, or 0. It is never freed, since a graph may hold it.

// Allocating puts nothing in a stream, so it may happen during the capture.
static OpsmithStatus allocate_failed_check(const Call *call) {
  const Driver *driver = call->gpu->driver;
  int32_t *word = NULL;
  int mode = STREAM_CAPTURE_MODE_RELAXED;
  driver->cuThreadExchangeStreamCaptureMode(&mode);
  int error = driver->cuMemHostAlloc((void **)&word, sizeof *word,
                                     MEMHOSTALLOC_PORTABLE | MEMHOSTALLOC_DEVICEMAP);
  driver->cuThreadExchangeStreamCaptureMode(&mode);
  if (!error) {
    *word = 0;
    __atomic_store_n(&failed_check, word, __ATOMIC_RELEASE);
  }
  return opsmith_rt_check(call, error, "allocate pinned memory");
}

// Returns NULL if there is no memory.
static const CapturedCheck *find_check(const char *op, OpsmithStatus status) {
  for (const CapturedCheck *each = captured_checks; each; each = each->earlier)
    if (each->status == status && strcmp(each->op, op) == 0)
      return each;
  size_t size = strlen(op) + 1;
  CapturedCheck *added = malloc(sizeof *added + size);
  if (!added)
    return NULL;
  *added =
      (CapturedCheck){captured_checks, captured_checks ? captured_checks->number + 1 : 1, status};
  memcpy(added->op, op, size);
  return captured_checks = added;
}

OpsmithStatus opsmith_rt_flag_for_replays(Call *call, OpsmithStatus status) {
  pthread_mutex_lock(&replays_lock);
  OpsmithStatus own = failed_check ? OPSMITH_OK : allocate_failed_check(call);
  const CapturedCheck *check = find_check(call->op->name, status);
  pthread_mutex_unlock(&replays_lock);
  if (own)
    return own;
  if (!check)
    return opsmith_rt_fail(call, OPSMITH_ERROR_MEMORY, "there is no memory to capture a check");
  call->flag.address = failed_check;
  call->flag.value = check->number;
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_report_replays(const Call *call) {
  int32_t *word = __atomic_load_n(&failed_check, __ATOMIC_ACQUIRE);
  if (!word || !__atomic_load_n(word, __ATOMIC_RELAXED))
    return OPSMITH_OK;
  int32_t number = __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
  pthread_mutex_lock(&replays_lock);
  const CapturedCheck *check = captured_checks;
  while (check && check->number != number)
    check = check->earlier;
  pthread_mutex_unlock(&replays_lock);
  if (!check) // Another thread has just reported it.
    return OPSMITH_OK;
  const char *problem = check->status == OPSMITH_ERROR_INDEX   ? "met an index out of range"
                        : check->status == OPSMITH_ERROR_VALUE ? "met a divisor below 1"
                                                               : "failed a check of its data";
  return opsmith_rt_fail(call, check->status,
                         "an earlier call of '%s' %s while a CUDA graph ran it, so the results of "
                         "that graph are wrong; call it outside a capture to learn more. This call "
                         "has done nothing",
                         check->op, problem);
}
