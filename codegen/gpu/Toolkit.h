// The CUDA Toolkit, which is optional.
#ifndef OPSMITH_CODEGEN_GPU_TOOLKIT_H
#define OPSMITH_CODEGEN_GPU_TOOLKIT_H

#include "llvm/Support/Error.h"

namespace opsmith {

struct Toolkit {
  /// Looks for ptxas in `$CUDA_HOME/bin`, and then on the PATH.
  static std::optional<Toolkit> find();

  /// Returns a cubin.
  llvm::Expected<std::string> assemble(llvm::StringRef ptx, llvm::StringRef arch) const;
  /// The path of NVIDIA's mathematical functions.
  std::string libdevice() const;

  std::string ptxas;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TOOLKIT_H
