// The pieces of syntax that several ops share.
#ifndef OPSMITH_DIALECTS_SOURCE_SYNTAX_H
#define OPSMITH_DIALECTS_SOURCE_SYNTAX_H

#include "dialects/source/Comments.h"
#include "dialects/source/Numbers.h"
#include "dialects/support/Ops.h"

namespace opsmith {

using Name = mlir::OpAsmParser::UnresolvedOperand;

/// The most nodes in an expression, once its `eval`s are written out. It bounds every recursion.
constexpr unsigned maxExprNodes = 1024;

/// `sum(%n)` is an argument of the def's body, with the name `%n.sum`.
constexpr llvm::StringLiteral sumSuffix = ".sum";

/// Parses infix expressions, and numbers their names in order of first appearance.
class ExprParser {
public:
  /// `fixed`, if not null, allows `at %name`, and receives the positions of those names.
  ExprParser(mlir::OpAsmParser &parser, llvm::SmallVectorImpl<Name> &names,
             llvm::SmallVectorImpl<unsigned> *fixed = nullptr)
      : parser(parser), names(names), fixed(fixed) {}

  mlir::ParseResult parse(ExprAttr &expr);
  /// Parses as far as the first comparison.
  mlir::ParseResult parseIndex(ExprAttr &expr);
  /// Parses `[a, (b, c), *d]`.
  mlir::ParseResult parseList(llvm::SmallVectorImpl<ExprAttr> &exprs);
  mlir::ParseResult parseName(ExprAttr &operand);
  /// Parses one item of such a list: an expression, a product `(b, c)`, or a pack `*d`.
  mlir::ParseResult parseItem(ExprAttr &expr);
  /// The operand that stands for `sum(%size)`.
  ExprAttr sumOf(ExprAttr size);
  ExprAttr operandFor(const Name &name);

private:
  mlir::ParseResult parseInfix(ExprAttr &expr, int level);
  mlir::ParseResult parsePrimary(ExprAttr &expr);
  mlir::ParseResult parseOperands(llvm::SmallVectorImpl<ExprAttr> &operands);
  mlir::ParseResult parseClosingParen();
  std::optional<ExprKind> parseOperator(int level);
  mlir::ParseResult build(ExprAttr &expr, llvm::SMLoc where, ExprKind kind,
                          llvm::ArrayRef<ExprAttr> operands);

  mlir::OpAsmParser &parser;
  llvm::SmallVectorImpl<Name> &names;
  llvm::SmallVectorImpl<unsigned> *fixed;
  unsigned nodes = 0;
  bool hasCompared = false;
};

/// Refuses a comment that follows the token just parsed, if it reads as a division, as `// 2` does.
mlir::ParseResult checkCommentAfter(mlir::OpAsmParser &parser, llvm::SMLoc lastToken,
                                    Before before);

/// Parses a def's signature, and has the parser read its body.
mlir::ParseResult parseDef(mlir::OpAsmParser &parser, mlir::OperationState &state);

using NamePrinter = llvm::function_ref<void(unsigned position)>;
void printExpr(llvm::raw_ostream &stream, ExprAttr expr, NamePrinter printName);
void printExprList(llvm::raw_ostream &stream, llvm::ArrayRef<ExprAttr> exprs,
                   NamePrinter printName);
/// The arguments of a region, which keep their names.
llvm::SmallVector<mlir::OpAsmParser::Argument> argumentsFor(mlir::OpAsmParser &parser,
                                                            llvm::ArrayRef<Name> names);

/// "'%x'"
std::string quoted(ParameterAttr tensor);
/// Checks that every operand of the expressions is a size, an axis, or an earlier `eval` or `cast`.
mlir::LogicalResult verifyIndices(mlir::Operation *op, llvm::ArrayRef<ExprAttr> exprs,
                                  mlir::ValueRange indices);

/// Checks that a type is a dtype, a type variable of the def, or rightly derived from one.
mlir::LogicalResult verifyElementType(DefOp def, mlir::Type type,
                                      llvm::function_ref<mlir::InFlightDiagnostic()> error);
/// Whether all the values are arguments of the def around the op.
bool areArgumentsOfDef(mlir::Operation *op, mlir::ValueRange values);

/// Whether the text starts with a word that is followed by one of the characters.
bool startsWithWord(const char *text, llvm::StringRef followers);
mlir::ParseResult parseDType(mlir::OpAsmParser &parser, mlir::Type &type);
/// `float`, or `[f32, f64]`.
mlir::ParseResult parseDTypes(mlir::OpAsmParser &parser, DTypeSet &set);
void printDTypes(mlir::OpAsmPrinter &printer, mlir::MLIRContext *context, DTypeSet set);

/// Says that an earlier release accepted `written`, at or after the error's place, and that
/// `meant` keeps the meaning which it had. The two become the diagnostic's metadata.
void offerUpgrade(mlir::InFlightDiagnostic &error, llvm::StringRef written, llvm::StringRef meant);

/// A dtype as the source spells it, or the name of a type variable.
std::string typeText(mlir::Type type);

// Custom directives of assembly formats.
mlir::ParseResult parseElementType(mlir::OpAsmParser &parser, mlir::Type &type);
void printElementType(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::Type type);
mlir::ParseResult parseElementTypes(mlir::OpAsmParser &parser,
                                    llvm::SmallVectorImpl<mlir::Type> &types);
void printElementTypes(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::TypeRange types);
mlir::ParseResult parseExpression(mlir::OpAsmParser &parser, llvm::SmallVectorImpl<Name> &names,
                                  ExprAttr &expr);
void printExpression(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange values,
                     ExprAttr expr);
mlir::ParseResult parseSubscripts(mlir::OpAsmParser &parser, llvm::SmallVectorImpl<Name> &names,
                                  mlir::ArrayAttr &subscripts,
                                  llvm::SmallVectorImpl<unsigned> *fixed = nullptr);
void printSubscripts(llvm::raw_ostream &stream, mlir::ArrayAttr subscripts, NamePrinter printName);
void printSubscripts(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange values,
                     mlir::ArrayAttr subscripts);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_SYNTAX_H
