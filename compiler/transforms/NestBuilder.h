// Builds nests over a statement's axes, and turns its index expressions into cursors and guards.
#ifndef OPSMITH_COMPILER_TRANSFORMS_NESTBUILDER_H
#define OPSMITH_COMPILER_TRANSFORMS_NESTBUILDER_H

#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Statement.h"
#include "dialects/ir/IndexBuilder.h"

namespace opsmith {

/// Memory as an access sees it.
struct View {
  mlir::Value base;
  mlir::Type element;
  /// For each subscript: bytes, a pointer to a pack's strides, or null if it does not count.
  llvm::SmallVector<mlir::Value> strides;
  bool broadcasts = false;
};

class NestBuilder {
public:
  /// The nests go just before the statement. `reference` is the pass's option.
  NestBuilder(const Statement &statement, const FrameLayout &layout, bool reference);

  /// Inserts into the innermost open nest.
  IndexBuilder &body() { return inner; }
  /// Inserts before all the nests.
  IndexBuilder &before() { return outer; }
  /// Evaluates an expression without axes, before all the nests.
  Index size(ExprAttr expr);

  /// Adds an axis that the statement does not have, and returns its position.
  unsigned addAxis(ExprAttr extent);
  /// Calls `fill` inside a nest over the axes. Those in `ordered` run in order.
  void nest(llvm::ArrayRef<unsigned> axes, llvm::ArrayRef<unsigned> ordered,
            llvm::function_ref<void()> fill);
  /// Gives an axis that is in no nest a value, for the code that is emitted from now on.
  void bind(unsigned axis, mlir::Value value) { bound[axis] = value; }

  View viewOf(const Access &access);
  /// An index or a condition.
  Index evaluate(ExprAttr expr);
  Index offset(const View &view, const Access &access);
  /// Whether a guarded access is in range, or null if it needs no guard.
  mlir::Value guard(const Access &access);

private:
  struct Level {
    NestOp nest;
    llvm::SmallVector<unsigned> axes;
    llvm::DenseMap<ExprAttr, mlir::Value> indices;
  };
  using Steps = llvm::SmallDenseMap<unsigned, mlir::Value>;

  Index cursor(Index start, const Steps &steps, const llvm::Twine &name,
               llvm::function_ref<CursorAttr(unsigned lastAxis)> describe);
  /// What the bound axes add to a cursor.
  Index boundPart(const Steps &steps);
  std::optional<LinearForm> linearize(ExprAttr expr) const;
  CursorAttr describeAddress(const View &view, const Access &access, unsigned lastAxis) const;

  const Statement &statement;
  const FrameLayout &layout;
  bool reference;
  IndexBuilder outer, inner;
  llvm::SmallDenseMap<unsigned, ExprAttr> extents;
  llvm::SmallVector<Level, 2> levels;
  llvm::SmallMapVector<unsigned, mlir::Value, 4> bound;
  llvm::DenseMap<ExprAttr, mlir::Value> sizes;
  llvm::DenseMap<int64_t, mlir::Value> slots;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_TRANSFORMS_NESTBUILDER_H
