// Reads the body of a def that has formulas, and emits the explicit ops that they stand for.
//
//   %y[%i] = exp(%x[%i]) / 2     =>     map %y[%i] {
//                                         %v = load %x[%i] : T
//                                         %e = exp %v : T ...
//
// Each file of this folder that defines members of `Reader` takes one kind of construct.
#ifndef OPSMITH_DIALECTS_FORMULAS_READER_H
#define OPSMITH_DIALECTS_FORMULAS_READER_H

#include "dialects/analysis/Axes.h"
#include "dialects/formulas/Library.h"
#include "dialects/formulas/Terms.h"
#include "dialects/formulas/Tree.h"
#include "llvm/ADT/StringMap.h"
#include <unordered_map>

namespace opsmith::formulas {

class Reader : public Scanner {
public:
  explicit Reader(mlir::OpAsmParser &host);

  /// Reads a def from its name on. If it has no formulas, MLIR reads it again, and `state` is not
  /// used.
  void readDef(mlir::OperationState &state);
  /// Skips over a function's definition, from its name on, and saves its text. Only the syntax is
  /// checked, since the dtypes are unknown until a call.
  void skimFunction(FunctionOp::Properties &properties);

  // What the parsers of explicit ops need beyond tokens, in ExplicitOps.cpp.
  ParseResult resolveOperand(const Name &name, mlir::Type type,
                             llvm::SmallVectorImpl<mlir::Value> &values) override;
  ParseResult parseRegion(mlir::Region &region, llvm::ArrayRef<Argument> arguments = {},
                          bool shadows = false) override;
  std::pair<StringRef, unsigned> getResultName(unsigned) const override { return {"", 0}; }
  size_t getNumResults() const override { return 0; }

private:
  /// The names of one block.
  struct Scope {
    enum Kind : uint8_t {
      Plain,       ///< It may assign to the names around it: a def, a loop or a branch.
      Independent, ///< Its iterations have no order, so it may not.
      Function,    ///< It does not see them.
    };
    Kind kind;
    llvm::MapVector<StringRef, Term> names = {};
    llvm::DenseMap<StringRef, mlir::Type> types = llvm::DenseMap<StringRef, mlir::Type>();
    /// The elements that it has loaded since the last write, by their tensor, mask and subscripts.
    std::unordered_map<Expr, mlir::Value, ExprHash> loads = {};
  };
  /// An axis that is yet to be made.
  struct Range {
    StringRef name;
    SMLoc where;
    AxisRange values;
  };
  using Ranges = llvm::SmallVector<Range, 4>;
  /// Makes an op that is yet to get its ranges and its body.
  using ScopeMaker = llvm::function_ref<mlir::Operation *(bool isInnermost)>;

  // Reader.cpp: names, limits, and the def itself.
  ParseResult readBody(mlir::Region &region, llvm::ArrayRef<Argument> arguments);
  mlir::Location locate(SMLoc where) { return getEncodedSourceLoc(where); }
  const Term *find(StringRef name) const;
  Term lookUp(StringRef name, SMLoc where);
  /// Advice that names the nearest known name, or `otherwise`.
  std::string suggestName(StringRef name, const llvm::Twine &otherwise) const;
  void declare(StringRef name, const Term &term, SMLoc where);
  void assign(StringRef name, const Term &term, SMLoc where);
  mlir::Type resolveType(mlir::Type type, SMLoc where);
  /// Runs `body` one level deeper, unless that passes a limit.
  void descend(SMLoc where, llvm::function_ref<void()> body);
  /// Runs `body` with a new scope, and returns that.
  Scope within(Scope::Kind kind, llvm::function_ref<void()> body);
  /// Runs `body` with loads and stores masked by one more condition.
  void under(const Term &condition, SMLoc where, llvm::function_ref<void()> body);
  void forgetLoads();

  // Expressions.cpp
  Term evaluate(const Node &node);
  Terms evaluateAll(llvm::ArrayRef<Node> nodes);
  Terms evaluateSeveral(const Node &node);
  Term evaluateWord(const Node &node);
  Term evaluateUnary(const Node &node);
  Term evaluateChain(const Node &node);
  Term evaluateComparison(const Node &node);
  Terms evaluateConditional(const Node &node);
  Terms evaluateBuiltin(const Node &node);
  Term applyOperator(StringRef symbol, Terms operands, SMLoc where);
  Term apply(StringRef function, Terms operands, SMLoc where);
  Expr evaluateIndex(const Node &node, bool keepsPacks = false);

  // Elements.cpp
  Term lookUpTensor(const Node &element);
  Exprs evaluateSubscripts(const Node &element, const Tensor &tensor);
  Term evaluateElement(const Node &element, const Node *otherwise);
  mlir::Value emitLoad(mlir::Value tensor, mlir::Type type, const Exprs &subscripts,
                       mlir::Value condition, const Term *otherwise, SMLoc where);
  Term evaluateTable(const Node &list);
  mlir::Value tempFor(const Tensor &table, mlir::Type type, SMLoc where);
  Term declareTemp(StringRef name, mlir::Type type, llvm::ArrayRef<Expr> dims, SMLoc where);

  // Ranges.cpp
  Range evaluateRange(const Node &node);
  /// Gives a new `for`, `scatter`, `reduce` or `iterate` its ranges and its body, and enters that.
  void enter(mlir::Operation *scope, const Ranges &ranges);
  /// Makes an op for each group of ranges that do not depend on one another, each inside the last,
  /// and runs `body` in the innermost. `finish` is called in each after that, innermost first.
  void nest(llvm::ArrayRef<Node> ranges, Scope::Kind kind, ScopeMaker make,
            llvm::function_ref<void()> body,
            llvm::function_ref<void(mlir::Operation *)> finish = nullptr);
  void declareAxes(const Ranges &ranges, mlir::Block &body);
  ForOp createFor(SMLoc where);
  IterateOp createIterate(SMLoc where, mlir::ValueRange inits = {}, mlir::Value condition = {});
  /// An upper bound of the index, or a lower one, that depends on sizes alone. For `%i + 1` with
  /// `%i < %n`, the upper bound equals `%n`. It is null if none is found.
  Expr boundBySizes(const Expr &index, bool isUpper = true);

  // Reductions.cpp
  struct Combination;
  Terms evaluateReduction(const Node &node);
  Terms evaluateScan(const Node &node);
  Combination findCombination(const Node &node);
  llvm::SmallVector<mlir::Value> evaluateTerms(const Node &node, Combination &how);
  ReduceOp finishReduction(ReduceOp draft, const Combination &how, mlir::ValueRange terms,
                           SMLoc where);
  Terms resultsOf(mlir::ValueRange values, const Combination &how, SMLoc where);

  // Functions.cpp
  Terms call(StringRef name, Terms arguments, SMLoc where);
  StringRef findFunction(StringRef name, SMLoc where);

  // Blocks.cpp: statements.
  void readBlock();
  void readStatement();
  void readFor();
  void readIf();
  void readYield();
  void readCheck();
  void readPrint();
  std::vector<Node> readRanges();

  // Loops.cpp
  struct Carried;
  void readLoop();
  void readWhile();
  llvm::SmallVector<StringRef> findAssigned();
  /// Reads a loop that carries the names which its block assigns to. `emit` makes it.
  void readCarrying(SMLoc where, llvm::function_ref<void(Carried &)> emit);
  void enterLoop(IterateOp loop, Carried &carried);
  void leaveLoop(IterateOp loop, Carried &carried, mlir::Value condition = {});

  // Assignments.cpp
  void readAssignment();
  void readNamed(llvm::ArrayRef<Node> names, StringRef update, SMLoc where);
  void readWrite(llvm::ArrayRef<Node> targets, StringRef update, SMLoc where);
  void readMap();
  Ranges findNewAxes(llvm::ArrayRef<Node> targets, bool &isMap);
  void addNewAxes(const Node &subscript, const Expr &dim, Ranges &ranges, bool &isMap);
  void declareWritten(const Node &target, const Ranges &ranges);
  void emitWrite(llvm::ArrayRef<Node> targets, bool skips, llvm::function_ref<Terms()> compute);
  llvm::SmallVector<mlir::Value> coerceForTargets(llvm::ArrayRef<Node> targets,
                                                  const Terms &values);

  // Scatters.cpp
  void readScatter();
  void readPut();
  void emitScatter(llvm::ArrayRef<Node> ranges, Combiner combiner, const Node &target,
                   mlir::Attribute initial, llvm::function_ref<void()> body);
  void emitPut(const Term &value, const Node &element, bool skips);

  // ExplicitOps.cpp
  bool atExplicitOp() const;
  void readExplicitOp(llvm::ArrayRef<Node> results);
  void readTemp(const Node &name);
  void inlineArguments(CallOp call);

  mlir::OpBuilder b;
  TermBuilder terms;
  TreeParser trees;
  Library &library;
  mlir::OperationState *defState = nullptr;
  DefOp def;

  std::deque<Scope> scopes;
  /// Loads and stores happen only where this holds. Null if there is no condition.
  mlir::Value mask;
  /// In a subscript or a range, integers count as indices, and so have 64 bits.
  bool isInIndex = false;
  /// Whether `boundBySizes` is inside a product with a factor of unknown sign.
  bool isInSignedProduct = false;
  /// The range of each axis. It is null for one that an explicit op declares.
  llvm::DenseMap<mlir::Value, AxisRange> axes;
  /// The elements that the `yield` of a `map` writes, and the target of the `put` of a `scatter`.
  llvm::ArrayRef<Node> mapTargets;
  const Node *scatterTarget = nullptr;
  /// What the function at hand has returned.
  std::optional<Terms> returned;
  llvm::SmallVector<StringRef> activeCalls;
  std::optional<Functions> ownFunctions;
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, mlir::Value> tables;
  size_t depth = 0, steps = 0;
};

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_READER_H
