// From the NVVM dialect to the images that a driver loads.
#ifndef OPSMITH_CODEGEN_GPU_DEVICECODE_H
#define OPSMITH_CODEGEN_GPU_DEVICECODE_H

#include "codegen/gpu/Target.h"
#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace opsmith {

/// Generates the code of one `gpu.module`.
class DeviceCode {
public:
  explicit DeviceCode(const CudaTarget &target);

  /// Translates and optimizes. Call it first.
  llvm::Error translate(mlir::Operation *kernels);
  /// What goes to the NVPTX back end, and what the simulator runs.
  std::string emitLlvmIr() const;
  /// Nothing more can be emitted afterwards.
  std::string emitPtx();
  /// The bytes of the runtime's `DeviceModule`. Nothing more can be emitted afterwards.
  llvm::Expected<std::string> emitModule(int32_t kernelCount);

private:
  llvm::Error linkLibdevice();

  CudaTarget target;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_DEVICECODE_H
