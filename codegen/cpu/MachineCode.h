// From the LLVM dialect to an object file.
#ifndef OPSMITH_CODEGEN_CPU_MACHINECODE_H
#define OPSMITH_CODEGEN_CPU_MACHINECODE_H

#include "codegen/cpu/Target.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace opsmith {

/// Generates code for one target. It is used by one thread at a time.
class MachineCode {
public:
  MachineCode(const CpuTarget &target, bool optimizes);
  /// The constructor does so too.
  static void initializeBackEnds();

  std::unique_ptr<llvm::Module> createModule(llvm::StringRef name);
  /// Translates and optimizes. Each function becomes a hidden symbol, named by `symbolFor`.
  /// Returns null after reporting an error.
  std::unique_ptr<llvm::Module> translate(mlir::ModuleOp module);
  std::string emit(llvm::Module &module, llvm::CodeGenFileType type);

  /// The symbol of a generated function. The dots keep it apart from any name in C.
  static std::string symbolFor(const llvm::Twine &function, const CpuTarget &target);

private:
  CpuTarget target;
  bool optimizes;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_MACHINECODE_H
