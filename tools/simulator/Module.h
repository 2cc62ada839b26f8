// Compiles the LLVM IR of GPU kernels for this CPU.
#ifndef OPSMITH_TOOLS_SIMULATOR_MODULE_H
#define OPSMITH_TOOLS_SIMULATOR_MODULE_H

#include "tools/simulator/Launch.h"
#include "llvm/Support/Error.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace opsmith::simulator {

class Module {
public:
  explicit Module(std::string text);
  ~Module();

  /// Parses the text, and says what is wrong with it.
  llvm::Error check() const;
  /// Each kernel is compiled when it is first asked for.
  llvm::Expected<const Kernel *> getKernel(llvm::StringRef name);

private:
  std::string text;
  std::vector<std::unique_ptr<llvm::orc::LLJIT>> code;
  llvm::StringMap<Kernel> kernels;
};

} // namespace opsmith::simulator

#endif // OPSMITH_TOOLS_SIMULATOR_MODULE_H
