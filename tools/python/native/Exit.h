// Keeps the interpreter from exiting under a daemon thread that is in a call.
//
// Python ends such a thread when it next asks for the GIL, by unwinding its stack. That aborts the
// process if the stack holds C++ frames. And a thread that is still computing would go on to use
// LLVM or LAPACK while `exit` destroys them. So after the last `atexit` function has run, the
// exiting thread waits for the calls in progress, and a call that starts later sleeps for good.
// A thread that Python ends between two calls, inside a C++ destructor, also sleeps for good.
#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_EXIT_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_EXIT_H

namespace opsmith::python {

void watchExit();

/// Marks a call in progress, for as long as it lives. It is made and destroyed with the GIL held.
class DelayExit {
public:
  DelayExit();
  ~DelayExit();
  DelayExit(const DelayExit &) = delete;
  DelayExit &operator=(const DelayExit &) = delete;
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_EXIT_H
