// What a formula evaluates to while it is read, and how its dtype is found.
//
// In `%x[%i] * (1 / sqrt(%n))`, only the element has a dtype. `1` is a literal and `%n` an index,
// so the quotient is *open*: its ops are emitted only once it meets the element, in that dtype.
//
// A reduction or a loop cannot wait like that. If its values are whole numbers without a dtype, as
// in `prod(%k for 1 <= %k <= %n)`, it computes them as `i64`, and again as `f64`. That *shadow*
// does not wrap, and is used where the number meets a float. Whichever goes unused is erased.
#ifndef OPSMITH_DIALECTS_FORMULAS_TERMS_H
#define OPSMITH_DIALECTS_FORMULAS_TERMS_H

#include "dialects/formulas/Scanner.h"
#include "dialects/support/Expr.h"

namespace opsmith::formulas {

/// A parameter, a temp or a constant table.
struct Tensor {
  mlir::Value value;  ///< Null for a table, which has a temp for each dtype that it is read in.
  mlir::Type element; ///< Null for a table, and for a temp whose first values are yet to be read.
  Exprs dims;
  Expr length = {};             ///< Of a list.
  mlir::ArrayAttr entries = {}; ///< Of a table, in row-major order.
};

struct Term {
  enum Kind : uint8_t {
    Invalid, ///< An error has been reported.
    Literal,
    Index, ///< An index expression, or a condition on indices.
    Open,
    Typed,
    Array,
  };
  struct Recipe;

  Term() = default;
  explicit Term(mlir::Attribute literal) : kind(Literal), literal(literal) {}
  explicit Term(const Expr &expr, unsigned size = 1) : kind(Index), expr(expr), size(size) {}
  /// A value of type `index` becomes an index.
  explicit Term(mlir::Value value);
  explicit Term(Tensor tensor) : kind(Array), tensor(std::make_shared<Tensor>(std::move(tensor))) {}

  bool isCondition() const;
  /// Of a term without a dtype: whether it is a whole number.
  bool isWhole() const;
  /// The dtype of a typed term, and else null.
  mlir::Type getType() const;

  Kind kind = Invalid;
  mlir::Attribute literal;
  Expr expr;
  unsigned size = 1; ///< The nodes of an index, or the depth of an open term.
  mlir::Value value;
  mlir::Value shadow; ///< The `f64` twin of an index, or null.
  std::shared_ptr<Recipe> recipe;
  std::shared_ptr<Tensor> tensor;
};

using Terms = llvm::SmallVector<Term, 1>;

/// Emits the scalar ops of terms. After an error it still returns values, which mean nothing.
class TermBuilder {
public:
  using SMLoc = llvm::SMLoc;
  using Maker = std::function<mlir::Value(mlir::Type)>;

  TermBuilder(Scanner &scanner, mlir::OpBuilder &builder) : scanner(scanner), b(builder) {}

  /// Gives a term the dtype that it has met. Only a term without one changes.
  mlir::Value coerce(const Term &term, mlir::Type type, SMLoc where);
  /// Gives a term its default dtype, if it has none: `i64` for a whole number, and else `f64`.
  mlir::Value settle(const Term &term, SMLoc where);
  /// Undoes `settle` for a result that was computed from settled terms, so that it can still take
  /// the dtype that it meets. `sum(1 for %i < %n)` is such a result.
  Term reopen(mlir::Value settled, SMLoc where, mlir::Value shadow = {});
  /// `T(term)`
  Term convert(const Term &term, mlir::Type type, SMLoc where);
  /// An index expression. With `keepsPacks`, an axis over a pack is not replaced by its position.
  Expr asIndex(const Term &term, SMLoc where, bool keepsPacks = false);
  /// The value of an index expression, which is its leaf or a new `eval`.
  mlir::Value valueOf(const Expr &index, SMLoc where);

  /// Applies a scalar function, such as "add" or "erfc".
  Term apply(llvm::StringRef function, Terms operands, SMLoc where);
  Term compare(Comparison comparison, Terms operands, SMLoc where);
  Term negate(const Term &condition, SMLoc where);
  /// `and` or `or`, of conditions.
  Term join(ExprKind kind, const Term &lhs, const Term &rhs, SMLoc where);
  Term select(const Term &condition, const Term &ifTrue, const Term &ifFalse, SMLoc where);
  /// Returns an open term. Once it meets a dtype, `make` emits its ops in that dtype, at the
  /// builder's current place.
  Term defer(Maker make, bool isWhole, llvm::ArrayRef<Term> operands, SMLoc where);

  /// The one dtype of those terms that have any, or null.
  mlir::Type commonType(llvm::ArrayRef<Term> terms, SMLoc where);
  /// Whether the term has a dtype that is sure to be an integer.
  bool isInteger(const Term &term);

  DefOp def;
  llvm::DenseSet<mlir::Value> packAxes;
  /// Set while a loop's block is read to find the dtypes of its carried names. A term that lacks
  /// a dtype then may have one in the final reading.
  bool isOnTrial = false;

private:
  mlir::Location at(SMLoc where) { return scanner.getEncodedSourceLoc(where); }
  mlir::Value placeholder(mlir::Type type);
  mlir::Value coerceOpen(const Term &term, mlir::Type type, SMLoc where);
  Term applyUntyped(llvm::StringRef function, const Terms &operands, SMLoc where);
  mlir::Value emit(llvm::StringRef function, llvm::ArrayRef<Term> operands, mlir::Type type,
                   SMLoc where);
  Term indexNode(ExprKind kind, llvm::ArrayRef<Term> operands, SMLoc where);
  Expr withPositions(const Expr &expr, SMLoc where);

  Scanner &scanner;
  mlir::OpBuilder &b;
};

/// Whether the term is an index, or a literal that fits in one.
bool isIndexLike(const Term &term);
/// The operator of index expressions that computes the same as a scalar function, if there is one.
std::optional<ExprKind> indexOperatorOf(llvm::StringRef function);

/// The result of an operator on literals, if it is exact or a float. Otherwise it is null.
mlir::Attribute foldLiterals(llvm::StringRef function, llvm::ArrayRef<Term> operands);

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_TERMS_H
