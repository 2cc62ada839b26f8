// Packs a module's cubins and PTX into the bytes that runtime/cuda/modules.c loads.
#ifndef OPSMITH_CODEGEN_GPU_DEVICEIMAGES_H
#define OPSMITH_CODEGEN_GPU_DEVICEIMAGES_H

#include "runtime/cuda/kernel.h"
#include "llvm/ADT/ArrayRef.h"
#include <string>

namespace opsmith {

/// A module's code in one form: a cubin, PTX, or LLVM IR for the simulator.
struct CodeImage {
  CodeImage(int32_t arch, bool isPtx, std::string bytes) : bytes(std::move(bytes)) {
    about.arch = arch;
    about.is_ptx = isPtx;
  }

  DeviceImage about = {};
  std::string bytes;
};

/// Returns a `DeviceModule`, followed by the images in their order. It changes the images.
std::string packImages(int32_t kernelCount, llvm::MutableArrayRef<CodeImage> images,
                       bool compresses);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_DEVICEIMAGES_H
