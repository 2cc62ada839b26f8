// Replaces calls and declared gradients in the sources of one program, one source after another.
#ifndef OPSMITH_COMPILER_FRONTEND_INLINE_H
#define OPSMITH_COMPILER_FRONTEND_INLINE_H

#include "compiler/ordering/ClassifyLoops.h"
#include "llvm/ADT/StringMap.h"

namespace opsmith {

class Inliner {
public:
  /// The overloads of one op.
  using Defs = llvm::SmallVector<DefOp, 4>;

  explicit Inliner(mlir::MLIRContext *context);

  /// Leaves only defs in the module, with no calls. `earlier` holds those of the sources before it.
  mlir::LogicalResult run(mlir::ModuleOp module, mlir::ModuleOp earlier = {});

  /// What has become of the loops that the def's author wrote.
  LoopVerdicts getVerdicts(DefOp def) const { return records.lookup(def).verdicts; }

  // The rest is for deriving gradients.

  /// Classifies the def's loops, fills its tensors with zeros where they need it, and inlines its
  /// calls.
  mlir::LogicalResult expand(DefOp def);
  /// With `keepsCalls`, it leaves a call that leads to an op with a written gradient.
  mlir::LogicalResult expand(CallOp call, bool keepsCalls = false);
  /// A copy of the def in which all other calls are inlined.
  mlir::FailureOr<DefOp> copyWithCalls(DefOp def);
  /// Reports an error at `user` if there is no op of that name.
  mlir::FailureOr<Defs> findDefs(llvm::StringRef name, mlir::Operation *user);
  /// The ops whose author declared them a `gradient of` this one.
  llvm::SmallVector<Defs, 1> findWrittenGradients(DefOp def);
  /// A unique name for these defs, which only the copies from `copyWithCalls` can call.
  std::string aliasFor(llvm::ArrayRef<DefOp> defs);

private:
  struct Record {
    bool isFilled = false;
    size_t depth = 0; ///< How deeply its calls were nested.
    DefOp withCalls;  ///< Null if it has no call to keep.
    llvm::SmallVector<DefOp, 0> writtenGradients;
    LoopVerdicts verdicts;
  };

  mlir::LogicalResult expandAll(mlir::ModuleOp module);
  mlir::LogicalResult expand(GradientOp declaration);
  void keepCalls(DefOp def);
  DefOp adopt(DefOp def);
  static Defs findIn(mlir::ModuleOp module, llvm::StringRef name);

  llvm::SmallVector<mlir::ModuleOp> modules;
  /// The standard ops, once they are needed; and the defs that are in no source.
  mlir::OwningOpRef<mlir::ModuleOp> standard, workshop;
  llvm::DenseMap<mlir::Operation *, Record> records;
  llvm::StringMap<Defs> aliases;
  llvm::SmallPtrSet<mlir::Operation *, 8> active;
  size_t inlinedLines = 0;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_INLINE_H
