// Views, and the ops that access them.
#ifndef OPSMITH_DIALECTS_LOOP_VIEWS_H
#define OPSMITH_DIALECTS_LOOP_VIEWS_H

#include "dialects/analysis/Subscripts.h"
#include "dialects/source/Limits.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// The result of a `view` or a `scratch`.
class View {
public:
  explicit View(mlir::Value value) : op(value.getDefiningOp()) {}
  operator mlir::Value() const { return op->getResult(0); }

  DefOp getDef() const { return op->getParentOfType<DefOp>(); }
  ScratchOp getScratch() const { return llvm::dyn_cast<ScratchOp>(op); }
  /// Null for scratch.
  ParameterAttr getParameter() const;
  llvm::StringRef getName() const;
  mlir::Type getElementType() const;
  /// The dtype in memory. Scratch keeps halves as f32.
  mlir::Type getStoredType() const;
  Exprs getDims() const;
  /// The number of items of a list, or null.
  Expr getLength() const;
  bool isTabled() const;

  /// Whether writing an element of one could change an element of the other.
  bool mayAlias(View other) const;

private:
  mlir::Operation *op;
};

/// A `get`, a `set`, an `update` or a `locate`.
class ViewAccess {
public:
  explicit ViewAccess(mlir::Operation *op) : op(op) {}
  static bool isOne(mlir::Operation *op) { return llvm::isa<GetOp, SetOp, UpdateOp, LocateOp>(op); }

  mlir::Operation *getOp() const { return op; }
  View getView() const { return View(op->getOperand(0)); }
  bool writes() const { return llvm::isa<SetOp, UpdateOp>(op); }
  /// One for each dimension, as the op stores them.
  Exprs getIndices() const;
  void setIndices(llvm::ArrayRef<Expr> indices) const;
  Subscripts getSubscripts() const;
  /// Null if there is none.
  mlir::Value getMask() const;

private:
  mlir::Operation *op;
};

/// The accesses in an op, in the order in which they are written.
llvm::SmallVector<ViewAccess> accessesIn(mlir::Operation *root);
/// Whether the op, or one in it, may write the view. That includes an `extern`.
bool mayWrite(mlir::Operation *root, View view);

ScratchOp createScratch(IndexBuilder &builder, llvm::StringRef label, mlir::Type element,
                        llvm::ArrayRef<Expr> dims);
Expr bytesOf(ScratchOp scratch);
mlir::Value createGet(IndexBuilder &builder, mlir::Value view, llvm::ArrayRef<Expr> indices,
                      mlir::Value mask = {});
void createSet(IndexBuilder &builder, mlir::Value view, llvm::ArrayRef<Expr> indices,
               mlir::Value value, mlir::Value mask = {});

} // namespace opsmith

#endif // OPSMITH_DIALECTS_LOOP_VIEWS_H
