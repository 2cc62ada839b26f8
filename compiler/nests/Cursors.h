// Builds the nests of one root loop, and turns its index expressions into cursors and guards.
#ifndef OPSMITH_COMPILER_NESTS_CURSORS_H
#define OPSMITH_COMPILER_NESTS_CURSORS_H

#include "dialects/analysis/FrameLayout.h"
#include "dialects/loop/Loops.h"
#include <unordered_map>

namespace opsmith {

/// The address of a pack's slots in the frame.
mlir::Value addressOfPack(IndexBuilder &builder, const Expr &pack, const FrameLayout &layout);

/// A sum of indices times strides, as `start + sum(step * axis) + sum(stride * rest)`. A cursor
/// follows all but the rest, which are the parts that are not linear in the axes.
struct Offset {
  Index start;
  llvm::SmallDenseMap<mlir::Value, mlir::Value> steps =
      llvm::SmallDenseMap<mlir::Value, mlir::Value>();
  llvm::SmallVector<std::pair<Expr, mlir::Value>, 1> rest = {};
  /// A computed position in a pack, that pack, and its strides.
  llvm::SmallVector<std::tuple<Expr, mlir::Value, mlir::Value>, 0> positions = {};
};

class Cursors {
public:
  /// The nests go before the root. `values` has what the root's own values have become so far.
  Cursors(LoopOp root, const FrameLayout &layout, const mlir::IRMapping &values);

  /// Inserts into the innermost open nest.
  IndexBuilder &body() { return inner; }
  /// Inserts before all the nests.
  IndexBuilder &before() { return outer; }
  const Variables &getVariables() const { return variables; }
  NestOp getOutermost() { return levels.front().nest; }

  /// Calls `fill` inside a nest over the axes of a `loop` or a `contract`.
  NestOp nest(mlir::Operation *loop, llvm::function_ref<void()> fill);

  /// Evaluates an expression without variables, before all the nests.
  Index size(const Expr &expr);
  /// Evaluates any index expression or condition.
  Index evaluate(const Expr &expr);

  /// Adds `index * stride` to an offset. The stride is defined before the nests.
  void addTerm(Offset &offset, const Expr &index, mlir::Value stride);
  /// Emits the cursor of an offset. `describe` gets the last axis of each nest that it moves in. A
  /// nest's first cursor that `isWritten` becomes its first of all, since loops are ordered by
  /// that.
  mlir::Value cursor(const Offset &offset, const llvm::Twine &name,
                     llvm::function_ref<CursorAttr(mlir::Value lastAxis)> describe,
                     bool isWritten = false);
  /// Emits the whole offset, given its cursor.
  Index addRest(mlir::Value cursor, const Offset &offset);
  /// How an index with that coefficient, which may be null, is likely to move.
  CursorAttr describePace(int64_t width, const Expr &coefficient);

private:
  using Cache = std::unordered_map<Expr, mlir::Value, ExprHash>;
  struct Level {
    NestOp nest;
    mlir::ValueRange axes;
    Cache indices = {};
    mlir::BlockArgument firstWritten = {};
  };

  Values emitExtents(mlir::Operation *loop);

  const FrameLayout &layout;
  const mlir::IRMapping &values;
  Variables variables;
  /// The axes of the tasks around the root count too, so that guards are as the checks saw them.
  Variables ofStatement;
  IndexBuilder prologue, outer, inner;
  llvm::SmallVector<Level, 2> levels;
  Cache sizes;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_CURSORS_H
