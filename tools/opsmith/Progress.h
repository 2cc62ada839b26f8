// A line on the terminal that says how far a long compile has got.
#ifndef OPSMITH_TOOLS_OPSMITH_PROGRESS_H
#define OPSMITH_TOOLS_OPSMITH_PROGRESS_H

#include "compiler/driver/Program.h"
#include <chrono>

namespace opsmith {

/// It shows nothing in its first second, or if standard error is no terminal.
class Progress {
public:
  Progress() = default;
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() { clear(); }

  /// Replaces the line. Any thread may call it.
  void show(const llvm::Twine &text);
  /// Shows each stage that the program goes through.
  void followStages(Program &program, llvm::StringRef subject);
  /// Call it before anything else is printed.
  void clear();

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::mutex mutex;
  bool isShown = false;
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_PROGRESS_H
