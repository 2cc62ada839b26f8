// The GPU that `opsmith run` calls an op on: the first real one, or the simulator's.
#ifndef OPSMITH_TOOLS_OPSMITH_GPU_H
#define OPSMITH_TOOLS_OPSMITH_GPU_H

#include "opsmith/abi.h"
#include "runtime/cuda/driver.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include <vector>

namespace opsmith {

/// Makes the simulator this process's CUDA driver. `indexBits` is 32, 64, or 0 for no forcing.
llvm::Error loadSimulator(unsigned indexBits);

/// Its memory lasts until the process ends.
class Gpu {
public:
  llvm::Error open();
  /// Points a tensor at a copy of its bytes on the GPU.
  llvm::Error upload(DLTensor &tensor, llvm::MutableArrayRef<char> bytes);
  /// Waits for the GPU, and copies every tensor back.
  llvm::Error download();

private:
  llvm::Error check(int error, const llvm::Twine &what) const;

  const Driver *driver = nullptr;
  std::vector<std::pair<void *, llvm::MutableArrayRef<char>>> copies;
};

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_GPU_H
