// What `opsmith run`, `explain` and `bench` share: a source, an op, its arguments, and a JIT.
#ifndef OPSMITH_TOOLS_OPSMITH_CALLCOMMAND_H
#define OPSMITH_TOOLS_OPSMITH_CALLCOMMAND_H

#include "compiler/jit/Engine.h"
#include "tools/opsmith/Command.h"
#include "tools/opsmith/Progress.h"

namespace opsmith {

class CallCommand : public Command {
public:
  using Command::Command;

protected:
  enum class Place : uint8_t { Cpu, Cuda, Simulator };

  /// The arguments for the op, in order.
  llvm::Expected<std::vector<std::string>> getWords() const;
  /// Reads the source, starts the JIT, and returns the op.
  llvm::Expected<const OpsmithOp &> start(bool optimizes = true, unsigned indexBits = 0);

  llvm::cl::opt<std::string> source{llvm::cl::Positional, llvm::cl::Required,
                                    llvm::cl::desc("<source>"), here, ours};
  llvm::cl::opt<std::string> opName{llvm::cl::Positional, llvm::cl::Required,
                                    llvm::cl::desc("<op>"), here, ours};
  llvm::cl::opt<std::string> cpu{"cpu", llvm::cl::init("native"),
                                 llvm::cl::desc("The instruction set"), here, ours};
  llvm::cl::opt<Place> place{
      "target", here, ours, llvm::cl::desc("Where the op runs"),
      llvm::cl::values(clEnumValN(Place::Cpu, "cpu", "On the CPU (the default)"),
                       clEnumValN(Place::Cuda, "cuda", "On the first GPU"),
                       clEnumValN(Place::Simulator, "simulator",
                                  "As GPU code, on the CPU, with every access checked"))};
  llvm::cl::opt<bool> debugs{"g", here, ours, llvm::cl::desc("Let gdb and perf show source lines")};

  Progress progress;

private:
  std::unique_ptr<Engine> engine;
  llvm::cl::list<std::string> plainWords{
      llvm::cl::Positional, llvm::cl::desc("[argument | name=argument]..."), here, ours};
  /// The words that start with a dash and are no flag, such as -7.
  llvm::cl::list<std::string> dashedWords{llvm::cl::Sink, here, ours, llvm::cl::Hidden};
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_CALLCOMMAND_H
