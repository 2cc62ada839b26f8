// Source files, parsed and verified, and the code that can be made from their ops.
#ifndef OPSMITH_COMPILER_DRIVER_PROGRAM_H
#define OPSMITH_COMPILER_DRIVER_PROGRAM_H

#include "compiler/driver/Diagnostics.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/SourceLines.h"
#include "compiler/frontend/Inline.h"
#include "dialects/analysis/Instances.h"
#include "llvm/Support/ThreadPool.h"

namespace opsmith {

enum class Emit : uint8_t { Object, Assembly, LlvmIr };

/// On a module that is printed: the name of the last stage that it has been through.
constexpr llvm::StringLiteral stageAttr = "opsmith.after";

/// Its `lower` and `compile` may be called from several threads at once.
class Program {
public:
  Program();

  llvm::Error addFile(llvm::StringRef path);
  /// `origins` is as in SourceLines.h.
  llvm::Error addSource(llvm::StringRef text, llvm::StringRef name, llvm::StringRef origins = "");

  /// Makes the ops of the sources so far private, so that only later sources can use them.
  void hideOps();

  /// All that its code depends on: each source's text, its name without folders, and its origins.
  llvm::StringRef getText() const { return allText; }
  /// Those that are not private, with their calls inlined and their temps fused.
  llvm::SmallVector<DefOp> getDefs() const;
  LoopVerdicts getVerdicts(DefOp def) const { return inliner.getVerdicts(def); }
  const SourceLines &getLines() const { return lines; }
  mlir::OwningOpRef<mlir::ModuleOp> cloneSource() const;

  /// Modules that are ready for the stage `Entry`: of `solve` functions, and of instances.
  /// Those are `specialized` if there are values for the sizes that the def marks.
  mlir::OwningOpRef<mlir::ModuleOp> solversOf(llvm::ArrayRef<DefOp> defs);
  mlir::OwningOpRef<mlir::ModuleOp> instancesOf(DefOp def, llvm::ArrayRef<Instance> instances,
                                                llvm::ArrayRef<int64_t> specialized = {});

  /// Reads a module that was printed after `stage`. It is trusted, as a source is not.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> readDump(llvm::StringRef path, Stage &stage);
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> parseDump(llvm::StringRef text,
                                                              llvm::StringRef name, Stage &stage);

  llvm::Error lower(mlir::ModuleOp module, const PipelineOptions &options);
  /// Lowers the module, and generates code from it. For a GPU, the text is that of the kernels.
  llvm::Expected<std::string> compile(mlir::ModuleOp module, const PipelineOptions &options,
                                      Emit emit = Emit::Object);

  /// If set, it is called before each stage, and with no stage once `compile` has made its code.
  /// Any thread that compiles may call it.
  std::function<void(llvm::StringRef stage)> reportStage;

private:
  mlir::OwningOpRef<mlir::ModuleOp> parse(llvm::StringRef text, llvm::StringRef name);
  llvm::Expected<std::string> printKernels(mlir::ModuleOp module, PipelineOptions options,
                                           Emit emit);

  std::string allText;
  SourceLines lines;
  std::unique_ptr<llvm::ThreadPoolInterface> pool;
  mlir::MLIRContext context;
  Diagnostics diagnostics{context};
  mlir::OwningOpRef<mlir::ModuleOp> source;
  Inliner inliner{&context};
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_PROGRAM_H
