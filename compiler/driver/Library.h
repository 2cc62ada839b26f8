// The ahead-of-time compiler.
#ifndef OPSMITH_COMPILER_DRIVER_LIBRARY_H
#define OPSMITH_COMPILER_DRIVER_LIBRARY_H

#include "compiler/driver/Program.h"

namespace opsmith {

struct LibraryOptions {
  /// With `launcherTarget()` among them, there is code for the GPUs in `cuda`.
  llvm::SmallVector<CpuTarget> targets = {};
  CudaTarget cuda = {};
  /// For every target. Its own `target` and `cuda` are not used.
  PipelineOptions pipeline = {};
  unsigned jobs = 0; ///< 0 uses every core.
  /// If set, all the code comes from this module, which has been through the stages before the
  /// pipeline's first. There must be one target.
  mlir::ModuleOp resumed = {};
  /// It is called by one thread at a time.
  std::function<void(size_t done, size_t all)> reportProgress = nullptr;

  PipelineOptions pipelineFor(const CpuTarget &target) const;
};

/// Writes `folder/libname.so` or `.a`, and `folder/name.h`.
llvm::Error buildLibrary(Program &program, llvm::StringRef path, LibraryOptions options);

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_LIBRARY_H
