// The syntax tree of one formula. Statements have none: they are turned into ops as they are read.
// A formula needs one since `for` and `if` come after the expression that they govern.
#ifndef OPSMITH_DIALECTS_FORMULAS_TREE_H
#define OPSMITH_DIALECTS_FORMULAS_TREE_H

#include "dialects/formulas/Scanner.h"

namespace opsmith::formulas {

struct Node {
  enum Kind : uint8_t {
    Missing,     ///< It could not be parsed.
    Number,      ///< `literal`
    Name,        ///< `text`, with its `%`
    Word,        ///< `text`: `pi`, `true`, `add`
    TypeName,    ///< `type`, as an argument
    Conversion,  ///< `type(operand)`
    Builtin,     ///< `text(operands...)`, with `clauses`
    Call,        ///< `@text(operands...)`
    Element,     ///< `text[operands...]`. In a list's, the first operand is the item.
    Otherwise,   ///< `element else operand`
    Unary,       ///< `text operand`
    Chain,       ///< Operands with `operators` of one level between them
    Comparison,  ///< The same, where `a < b < c` means `a < b and b < c`
    Conditional, ///< `first if second else third`
    Tuple,       ///< `(operands...)`
    List,        ///< `[operands...]`
    Clause,      ///< `text operands...`, where that is `for`, `if`, `along`, `by` or `from`
  };
  struct Operator {
    llvm::StringRef text;
    llvm::SMLoc where;
  };

  /// The clause with that keyword, or null.
  const Node *findClause(llvm::StringRef keyword) const;
  bool mentions(llvm::StringRef name) const;

  Kind kind = Missing;
  llvm::SMLoc where = {};
  llvm::StringRef text = {};
  std::vector<Node> operands = {}, clauses = {};
  std::vector<Operator> operators = {};
  mlir::Attribute literal = {};
  mlir::Type type = {};
  bool hasItem = false;
};

/// Parses formulas, with Python's precedence. On an error it returns what it has.
class TreeParser {
public:
  explicit TreeParser(Scanner &scanner) : scanner(scanner) {}

  Node parse();
  /// One or more, with commas between them.
  std::vector<Node> parseSeveral();
  /// Stops before any `if` or `else`.
  Node parseCondition();
  /// A name or an element, which an assignment may write.
  Node parseTarget() { return parseNamed(); }
  /// `for %i < %n, %j < %m`, and an `if` after that. It adds those that are there.
  void parseRanges(std::vector<Node> &clauses);
  /// Whether an `if` at the start of a line opens a block, and so does not continue a formula.
  bool atStatement() const;

private:
  using Delimiter = mlir::AsmParser::Delimiter;

  Node parseInfix(int level);
  Node parseUnary();
  Node parsePrimary();
  Node parseNamed();
  Node parseWord();
  void parseArguments(Node &call);
  void parseList(Delimiter delimiter, std::vector<Node> &items);
  llvm::StringRef peekOperator(int &level) const;
  bool descend();
  bool atAssignment() const;

  Scanner &scanner;
  unsigned depth = 0, brackets = 0;
  bool isInCondition = false;
};

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_TREE_H
