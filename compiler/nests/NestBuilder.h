// Builds nests over a statement's axes, and turns its index expressions into cursors and guards.
#ifndef OPSMITH_COMPILER_NESTS_NESTBUILDER_H
#define OPSMITH_COMPILER_NESTS_NESTBUILDER_H

#include "compiler/loops/MainPiece.h"
#include "compiler/loops/Temps.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Statement.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Memory as an access sees it.
struct View {
  mlir::Value base; ///< If it is tabled, this has the bits of all the table's pointers.
  mlir::Type element;
  /// For each subscript: bytes, a pointer to a pack's strides, or null if it does not count.
  llvm::SmallVector<mlir::Value> strides;
  bool broadcasts = false;
  bool isTabled = false;
  /// Where it starts, and how that moves along axes that no subscript names.
  mlir::Value start = {};
  llvm::SmallDenseMap<unsigned, mlir::Value> steps = llvm::SmallDenseMap<unsigned, mlir::Value>();
};

/// Where an access goes in one iteration.
struct Element {
  mlir::Type type;
  mlir::Value base, offset;
  mlir::Value mask = {}; ///< Null if the element is always there.
};

/// How a statement is lowered, and for which calls.
struct Mode {
  bool reference = false; ///< The pass's option.
  bool isOnGpu = false;   ///< The pass's option `gathers`.
  bool isTabled = false;  ///< The subscript holds arrays.
  bool isNumber = false;  ///< A number stands in for the tensor that allows one.
};

class NestBuilder {
public:
  /// The nests go at the builder's insertion point.
  NestBuilder(const mlir::OpBuilder &at, const Statement &statement, const FrameLayout &layout,
              Mode mode);

  /// Inserts into the innermost open nest.
  IndexBuilder &body() { return inner; }
  /// Inserts before all the nests.
  IndexBuilder &before() { return outer; }
  /// Evaluates an expression without axes, before all the nests.
  Index size(ExprAttr expr);
  /// Reads the frame, before all the nests.
  mlir::Value slot(int64_t number, mlir::Type type, const llvm::Twine &name);

  /// Adds an axis that the statement does not have, and returns its position.
  unsigned addAxis(ExprAttr extent);
  /// Calls `fill` inside a nest over the axes. Those in `ordered` run in order.
  void nest(llvm::ArrayRef<unsigned> axes, llvm::ArrayRef<unsigned> ordered,
            llvm::function_ref<void()> fill);
  /// Gives a value to a loaded index, or to an axis that is in no nest, for the code that is
  /// emitted from now on.
  void bind(unsigned axis, mlir::Value value) { bound[axis] = value; }

  View viewOf(const Access &access);
  /// The address of the pack that an axis runs over, or 0; and the axis's position, in row-major
  /// order.
  std::array<mlir::Value, 2> describeAxis(unsigned axis);
  /// An index or a condition.
  Index evaluate(ExprAttr expr);
  /// The part of an offset that is linear in the axes. What a nest writes must be its first cursor,
  /// so call this before the body is lowered.
  mlir::Value cursorOf(const View &view, const Access &access);
  /// Emits the cursor too, unless it is given. It masks only an entry that a subscript repeats.
  Element locate(const View &view, const Access &access, mlir::Value cursor = {});
  /// Masks an element that has an `else` or a loaded index.
  Element guard(Element element, const Access &access);
  /// Whether the index is within its extent.
  Index isInside(const Subscript &subscript);

private:
  struct Level {
    NestOp nest;
    llvm::SmallVector<unsigned> axes;
    llvm::DenseMap<ExprAttr, mlir::Value> indices;
  };
  using Steps = llvm::SmallDenseMap<unsigned, mlir::Value>;

  /// An offset, as `start + steps * axes + sum(stride * what an index adds to its main piece)`.
  struct Address {
    Index start;
    Steps steps = Steps();
    llvm::SmallVector<std::pair<ExprAttr, mlir::Value>> nonlinear = {};
  };

  Address analyze(const View &view, const Access &access);
  View viewOfTemp(const Access &access);
  ItemOp lookUp(const View &view, const Access &access);
  mlir::Value slotAddress(int64_t number, const llvm::Twine &name);
  Index runSlot(int64_t offset, const llvm::Twine &name);
  Index cursor(Index start, const Steps &steps, const llvm::Twine &name,
               llvm::function_ref<CursorAttr(unsigned lastAxis)> describe);
  /// What the bound axes add to a cursor.
  Index boundPart(const Steps &steps);
  std::optional<LinearForm> linearize(ExprAttr expr) const;
  /// What a cursor can follow of a subscript's index.
  std::optional<MainPiece> mainPieceOf(ExprAttr index) const;
  Index beyondMainPiece(ExprAttr index);
  Index holds(const Guard &guard);
  CursorAttr describeAddress(const View &view, const Access &access, unsigned lastAxis) const;

  const Statement &statement;
  const FrameLayout &layout;
  Mode mode;
  std::optional<unsigned> itemAxis;
  IndexBuilder outer, inner;
  llvm::SmallDenseMap<unsigned, ExprAttr> extents;
  llvm::SmallVector<Level, 2> levels;
  llvm::SmallMapVector<unsigned, mlir::Value, 4> bound;
  llvm::DenseMap<ExprAttr, mlir::Value> sizes;
  llvm::DenseMap<int64_t, mlir::Value> slots;
  llvm::DenseMap<ParameterAttr, TempPlace> temps;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_NESTBUILDER_H
