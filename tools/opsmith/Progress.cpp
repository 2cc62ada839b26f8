#include "tools/opsmith/Progress.h"

using namespace llvm;

namespace opsmith {

constexpr StringLiteral eraseLine = "\r\033[K";

void Progress::show(const Twine &text) {
  std::scoped_lock lock(mutex);
  if (!errs().is_displayed() || std::chrono::steady_clock::now() - start < std::chrono::seconds(1))
    return;
  errs() << eraseLine << text;
  isShown = true;
}

void Progress::followStages(Program &program, StringRef subject) {
  program.reportStage = [this, subject = subject.str()](StringRef stage) {
    stage.empty() ? clear() : show("compiling " + subject + ": " + stage);
  };
}

void Progress::clear() {
  std::scoped_lock lock(mutex);
  if (std::exchange(isShown, false))
    errs() << eraseLine;
}

} // namespace opsmith
