#include "tools/python/native/Exit.h"
#include "tools/python/native/Errors.h"
#include <exception>
#include <pthread.h>
#include <unistd.h>

namespace opsmith::python {

// The GIL guards these. Calls nest if an argument's `__index__` or `__dlpack__` calls an op.
static int64_t allCalls = 0;
static thread_local int64_t ownCalls = 0;
static thread_local bool hasCalled = false;
static bool hasBegunExit = false;
static unsigned long exitingThread = 0;

[[noreturn]] static void sleepForGood() {
  while (true)
    pause();
}

DelayExit::DelayExit() {
  if (exitingThread && !ownCalls && exitingThread != PyThread_get_thread_ident()) {
    PyEval_SaveThread();
    sleepForGood();
  }
  ++allCalls;
  ++ownCalls;
  hasCalled = true;
}

DelayExit::~DelayExit() {
  --allCalls;
  --ownCalls;
}

/// Installs a terminate handler for the rest of the exit, so that a daemon thread which is between
/// two calls cannot abort the process.
///
/// Such a thread may be freeing a result. PyTorch releases the GIL for that, and asks for it again
/// in a destructor. If Python ends the thread there, the unwinding calls `std::terminate` with no
/// exception. The handler makes that thread sleep, as Python 3.14 does with every daemon thread.
/// It passes any other `std::terminate` on to the previous handler.
static void catchEndedCallers() {
  static const std::terminate_handler previous = std::set_terminate([] {
    if (hasCalled && exitingThread != PyThread_get_thread_ident() && !std::current_exception())
      sleepForGood();
    previous();
  });
}

/// Ctrl-C ends the wait.
static void awaitCalls(void *) noexcept {
  if (!hasBegunExit)
    return;
  exitingThread = PyThread_get_thread_ident();
  while (allCalls > ownCalls && PyErr_CheckSignals() == 0) {
    nb::gil_scoped_release released;
    usleep(1000);
  }
  PyErr_Clear();
  catchEndedCallers();
}

// An `atexit` function that runs after ours may still wait for a daemon thread's calls. But
// `atexit` drops the arguments only once all its functions have run, so the capsule's destructor
// comes last.
void watchExit() {
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle) { hasBegunExit = true; }),
      nb::capsule(&allCalls, awaitCalls));
  pthread_atfork(nullptr, nullptr, [] { allCalls = ownCalls; });
}

} // namespace opsmith::python
