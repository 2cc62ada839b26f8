// Emits the statements and the scalar ops of a source.
#ifndef OPSMITH_COMPILER_REWRITING_SOURCEBUILDER_H
#define OPSMITH_COMPILER_REWRITING_SOURCEBUILDER_H

#include "compiler/rewriting/Elements.h"
#include "dialects/loop/Loops.h"

namespace opsmith::rewriting {

/// An axis that is yet to be built.
struct Range {
  AxisRange values;
  mlir::Location location;
};
using Ranges = llvm::SmallVector<Range, 4>;

/// The ranges of existing axes, with the leaves that `copies` maps replaced.
Ranges rangesOf(mlir::ValueRange axes, const mlir::IRMapping &copies = {});

class SourceBuilder : public IndexBuilder {
public:
  using IndexBuilder::IndexBuilder;
  using Value = mlir::Value;
  using Filler = llvm::function_ref<void(mlir::ValueRange axes)>;
  using Yielder = llvm::function_ref<Values(mlir::ValueRange axes, mlir::ValueRange carried)>;

  Value number(int64_t value, mlir::Type type);
  Value convert(Value value, mlir::Type type);
  Value compare(Comparison comparison, Value lhs, Value rhs);
  /// `value if condition else 0`
  Value onlyIf(Value condition, Value value);
  Value evaluate(const Expr &index);
  Value test(const Expr &condition);
  /// An axis as a plain index. For one over a pack, that is its row-major position.
  Expr positionOf(Value axis);

  Value temp(const llvm::Twine &label, mlir::Type element, llvm::ArrayRef<Expr> dims);
  /// A guarded element is loaded with `else 0`.
  Value load(const Element &element);
  void store(Value value, const Element &element);
  /// Emits a scatter of one iteration, which adds the value to the element.
  void accumulate(Value value, const Element &element);

  ForOp forEach(llvm::ArrayRef<Range> ranges, Filler fill);
  /// Emits a `for` over all of a tensor's elements. `visit` gets the indices of one.
  ForOp forEachElement(Value tensor, llvm::function_ref<void(const Exprs &)> visit);
  /// Emits a `map` that writes all of each tensor. They have one shape.
  MapOp map(mlir::ValueRange tensors, llvm::function_ref<Values(const Exprs &)> fill);
  /// `fill` ends the body with a `put`.
  ScatterOp scatter(Value target, llvm::ArrayRef<Range> ranges, Filler fill);
  void put(Value value, const Element &element);
  ReduceOp reduce(llvm::ArrayRef<Range> ranges, llvm::ArrayRef<mlir::Attribute> combiners,
                  mlir::TypeRange types, llvm::function_ref<Values(mlir::ValueRange axes)> fill);
  Value sum(llvm::ArrayRef<Range> ranges, mlir::Type type,
            llvm::function_ref<Value(mlir::ValueRange axes)> fill);
  IterateOp iterate(llvm::ArrayRef<Range> ranges, mlir::ValueRange inits, Yielder fill);

  /// Runs `fill` here, or if this is the def's own body, in a `for` of one iteration.
  void inStatement(llvm::function_ref<void()> fill);
  /// Moves the ops of a block here, but for its terminator.
  void take(mlir::Block &block);
  /// Moves the body of a statement or a reduction here, and replaces its axes by `axes`.
  void take(mlir::Operation *scope, mlir::ValueRange axes);

private:
  template <typename Op>
  Op createScope(llvm::ArrayRef<Range> ranges, mlir::TypeRange types, mlir::ValueRange before,
                 mlir::ValueRange after);
};

/// Replaces all uses of each value by the replacement at the same position.
void replaceEach(mlir::ValueRange values, mlir::ValueRange replacements);

/// Gives each load in the op whose indices may be out of range an `else`.
void guardLoads(mlir::Operation *op);

} // namespace opsmith::rewriting

#endif // OPSMITH_COMPILER_REWRITING_SOURCEBUILDER_H
