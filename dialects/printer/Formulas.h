// The text of a def's values as formulas, and the names that are in scope while it is printed.
#ifndef OPSMITH_DIALECTS_PRINTER_FORMULAS_H
#define OPSMITH_DIALECTS_PRINTER_FORMULAS_H

#include "dialects/printer/Layout.h"
#include "dialects/source/Syntax.h"
#include "llvm/ADT/ScopeExit.h"
#include <unordered_map>

namespace opsmith::printer {

/// How tightly a formula binds, as in the table of docs/reference/formulas.md.
enum class Level : uint8_t {
  Conditional,
  Or,
  And,
  Not,
  Compare,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Unary,
  Power,
  Primary
};

using Texts = llvm::SmallVector<std::string>;

class Formulas {
public:
  Formulas(DefOp def, const Layout &layout);

  /// Opens a scope of names, which ends when the returned object is destroyed.
  auto openScope() {
    return llvm::scope_exit([this, count = visible.size()] { visible.truncate(count); });
  }
  /// A name that is not in scope: the hint, or that with a number after it.
  std::string freshName(llvm::StringRef hint);
  /// Gives each value a fresh name, which is its author's if it has one.
  Texts declare(mlir::ValueRange values);
  void alias(mlir::Value value, llvm::StringRef name) { names[value] = name.str(); }

  /// The value's name or formula, in parentheses if it binds less tightly than `level`.
  std::string use(mlir::Value value, Level level = Level::Conditional);
  /// As `use`, for a place where nothing else gives the dtype: `0` is printed as `T(0)`.
  std::string typed(mlir::Value value, Level level = Level::Conditional);
  std::string typedList(mlir::ValueRange values);
  /// The formula of an op that has a line of its own.
  std::string define(mlir::Operation *op) { return textOf(op).text; }

  /// The operands of index expressions, as a subscript or a range spells them.
  Texts indices(mlir::ValueRange values);
  static std::string subscripts(mlir::ArrayAttr exprs, const Texts &indices);
  /// Declares the op's axes, and gives `%i < %n` or `1 <= %i < %n` for each.
  Texts ranges(mlir::Operation *op, const Texts &indices);
  /// Gives a name to an end that several ranges share, and returns the line that defines it.
  /// `ranges` then prints that name.
  std::string declareEnd(const Expr &end);

private:
  struct Text {
    std::string text;
    Level level = Level::Primary;
  };

  Text textOf(mlir::Operation *op);
  Text textOfIndex(ExprAttr expr, mlir::ValueRange operands);
  Text textOfLoad(LoadOp load);
  Text textOfReduction(ReduceOp reduce);
  Text textOfFunction(mlir::Operation *op);
  Text infix(mlir::Value lhs, llvm::StringRef symbol, mlir::Value rhs, Level level);
  /// Prints one of two operands. If both are bare numbers, this one gets the dtype: `T(1) / 3`.
  std::string beside(mlir::Value value, mlir::Value partner, Level level);
  std::string hintFor(mlir::Value value) const;

  const Layout &layout;
  llvm::DenseMap<mlir::Value, std::string> names;
  std::unordered_map<Expr, std::string, ExprHash> endNames;
  Texts visible;
};

} // namespace opsmith::printer

#endif // OPSMITH_DIALECTS_PRINTER_FORMULAS_H
