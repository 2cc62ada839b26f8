// The GPUs that code is generated for.
#ifndef OPSMITH_CODEGEN_GPU_TARGET_H
#define OPSMITH_CODEGEN_GPU_TARGET_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

namespace opsmith {

struct CudaTarget {
  /// 80 for sm_80, or SIMULATOR_ARCH. They are in descending order, and there is at least one.
  llvm::SmallVector<int32_t> archs;
  /// Whether to add a cubin for each, if the CUDA Toolkit is installed.
  bool assembles = true;
  /// Whether to compress the code. The library must then be linked with a decompressor.
  bool compresses = false;

  /// The architecture of the PTX, which serves all the others too.
  int32_t ptxArch() const;
  /// Whether all of them have `mma.sync` for bf16, and `cp.async`.
  bool hasTensorCores() const { return ptxArch() >= 80; }
};

/// "sm_80" or "simulator".
std::string archName(int32_t arch);
/// Parses the names of architectures. With no names, the target is sm_80 and sm_90.
llvm::Expected<CudaTarget> findCudaTarget(llvm::ArrayRef<std::string> archNames);
/// PTX for the devices of this process, which their driver assembles.
CudaTarget localCudaTarget();

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TARGET_H
