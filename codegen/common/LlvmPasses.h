// The steps in LLVM that are the same for any machine.
#ifndef OPSMITH_CODEGEN_COMMON_LLVMPASSES_H
#define OPSMITH_CODEGEN_COMMON_LLVMPASSES_H

#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace opsmith {

/// Gives a module the machine's triple and data layout, for its translation.
void describeMachine(mlir::Operation *module, const llvm::TargetMachine &machine);
/// Runs LLVM's clean-up passes. `before` names passes to run first, each followed by a comma.
void cleanUp(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef before = "");
std::string emitCode(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::CodeGenFileType type);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_LLVMPASSES_H
