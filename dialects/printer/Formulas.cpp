#include "dialects/printer/Formulas.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith::printer {

namespace {

struct Operator {
  StringLiteral function, symbol;
  Level level;
};

constexpr Operator operators[] = {
    {"add", "+", Level::Sum},       {"sub", "-", Level::Sum},
    {"mul", "*", Level::Product},   {"div", "/", Level::Product},
    {"mod", "mod", Level::Product}, {"floordiv", "floordiv", Level::Product},
    {"shl", "<<", Level::Shift},    {"shr", ">>", Level::Shift},
    {"and", "&", Level::BitAnd},    {"xor", "^", Level::BitXor},
    {"or", "|", Level::BitOr},      {"pow", "**", Level::Power},
};

} // namespace

static Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

/// Whether it is printed as a number, which has no dtype of its own.
static bool isBareNumber(Value value) {
  return value.getDefiningOp<ConstantOp>() && !value.getType().isInteger(1);
}

static StringRef wordFor(ReduceOp reduce) {
  Combiner combiner = combinerOf(reduce, 0);
  bool isBool = reduce.getType(0).isInteger(1);
  if (combiner == Combiner::Add)
    return isBool ? "any" : "sum";
  if (combiner == Combiner::Mul)
    return isBool ? "all" : "prod";
  return stringifyCombiner(combiner);
}

//===--- Names ------------------------------------------------------------===//

Formulas::Formulas(DefOp def, const Layout &layout) : layout(layout) {
  for (ParameterAttr parameter : def.getParameters())
    visible.push_back("%" + parameter.getName().str());
  for (BlockArgument argument : def.getBody()->getArguments()) {
    std::optional<unsigned> summed = def.findSummed(argument.getArgNumber());
    std::string name = "%" + def.getArgumentName(summed.value_or(argument.getArgNumber())).str();
    names[argument] = summed ? "sum(" + name + ")" : name;
    visible.push_back(name);
  }
}

std::string Formulas::freshName(StringRef hint) {
  std::string name = "%" + hint.str();
  for (unsigned number = 2; llvm::is_contained(visible, name); ++number)
    name = ("%" + hint + (llvm::isDigit(hint.back()) ? "_" : "") + Twine(number)).str();
  return visible.emplace_back(name);
}

std::string Formulas::hintFor(Value value) const {
  Operation *op = value.getDefiningOp();
  auto location = dyn_cast<NameLoc>(value.getLoc());
  auto temp = dyn_cast_or_null<TempOp>(op);
  StringRef own = temp ? temp.getLabel() : location && !op ? location.getName().getValue() : "";
  if (!own.empty() && llvm::isAlpha(own[0]) && !own.contains('.'))
    return own.str();
  if (!op && value.getType().isIndex()) {
    for (char letter : StringRef("ijklpqrs"))
      if (!llvm::is_contained(visible, std::string{'%', letter}))
        return {letter};
    return "i";
  }
  if (auto load = dyn_cast_or_null<LoadOp>(op))
    return names.at(load.getTensor()).substr(1) + "_at";
  if (value.getType().isInteger(1))
    return "cond";
  if (auto reduce = dyn_cast_or_null<ReduceOp>(op); reduce && reduce.getCombine().empty())
    return wordFor(reduce).str();
  return !op || isa<IterateOp>(op) ? "state" : value.getType().isIndex() ? "index" : "t";
}

Texts Formulas::declare(ValueRange values) {
  Texts declared;
  for (Value value : values)
    alias(value, declared.emplace_back(freshName(hintFor(value))));
  return declared;
}

//===--- Uses -------------------------------------------------------------===//

std::string Formulas::use(Value value, Level level) {
  if (!layout.inlined.contains(value.getDefiningOp()))
    return names.at(value);
  Text own = textOf(value.getDefiningOp());
  return own.level < level ? "(" + own.text + ")" : own.text;
}

std::string Formulas::typed(Value value, Level level) {
  return isBareNumber(value) ? typeText(value.getType()) + "(" + use(value) + ")"
                             : use(value, level);
}

std::string Formulas::typedList(ValueRange values) {
  return llvm::join(llvm::map_to_vector(values, [&](Value value) { return typed(value); }), ", ");
}

std::string Formulas::beside(Value value, Value partner, Level level) {
  return isBareNumber(partner) ? typed(value, level) : use(value, level);
}

/// A subscript converts a loaded integer by itself, so `%x[%ids[%i]]` needs no `index(...)`.
Texts Formulas::indices(ValueRange values) {
  Texts texts;
  for (Value value : values) {
    auto cast = value.getDefiningOp<CastOp>();
    bool isLoaded = layout.inlined.contains(cast) && cast.getInput().getDefiningOp<LoadOp>();
    texts.push_back(use(isLoaded ? cast.getInput() : value, Level::Primary));
  }
  return texts;
}

static std::string indexText(ExprAttr expr, const Texts &indices) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  printExpr(stream, expr, [&](unsigned i) { stream << indices[i]; });
  return text;
}

std::string Formulas::subscripts(ArrayAttr exprs, const Texts &indices) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  printSubscripts(stream, exprs, [&](unsigned i) { stream << indices[i]; });
  return text;
}

Texts Formulas::ranges(Operation *scope, const Texts &indices) {
  Texts texts;
  TypeSwitch<Operation *>(scope).Case<ForOp, IterateOp, ReduceOp, ScatterOp>([&](auto op) {
    SmallVector<ExprAttr> ends = exprsOf(op.getRanges());
    texts = declare(op.getBody()->getArguments().take_front(ends.size()));
    for (auto [axis, text] : llvm::enumerate(texts)) {
      auto shared = endNames.find(Expr(ends[axis], op.getIndices()));
      text += " < " + (shared == endNames.end() ? indexText(ends[axis], indices) : shared->second);
      ExprAttr start = op.getStarts() ? exprsOf(*op.getStarts())[axis] : ExprAttr();
      if (start && !start.isConstant(0))
        text.insert(0, indexText(start, indices) + " <= ");
    }
  });
  return texts;
}

std::string Formulas::declareEnd(const Expr &end) {
  SmallVector<Value> leaves;
  ExprAttr stored = end.store(end.getLeaves()[0].getContext(), leaves);
  endNames[end] = freshName("end");
  return endNames[end] + " = " + indexText(stored, indices(leaves));
}

//===--- Ops --------------------------------------------------------------===//

Formulas::Text Formulas::textOf(Operation *op) {
  // In the order of `Comparison`.
  static constexpr StringLiteral comparisons[] = {"==", "!=", "<", "<=", ">", ">="};
  Type type = op->getResult(0).getType();
  return TypeSwitch<Operation *, Text>(op)
      .Case([&](ConstantOp constant) -> Text {
        if (type.isInteger(1))
          return {isZero(constant) ? "false" : "true"};
        std::string text = literalText(constant.getValue());
        return {text, text[0] == '-' ? Level::Unary : Level::Primary};
      })
      .Case<EvalOp, TestOp>([&](auto own) { return textOfIndex(own.getExpr(), own.getIndices()); })
      .Case([&](LoadOp load) { return textOfLoad(load); })
      .Case([&](ReduceOp reduce) { return textOfReduction(reduce); })
      .Case([&](CastOp cast) { return Text{typeText(type) + "(" + typed(cast.getInput()) + ")"}; })
      .Case([&](BitcastOp cast) {
        return Text{"bitcast(" + typed(cast.getInput()) + ", " + typeText(type) + ")"};
      })
      .Case([&](EpsilonOp) { return Text{"epsilon(" + typeText(type) + ")"}; })
      .Case([&](CompareOp compare) {
        return infix(compare.getLhs(), comparisons[static_cast<int>(compare.getComparison())],
                     compare.getRhs(), Level::Compare);
      })
      .Case([&](SelectOp select) {
        return Text{beside(select.getIfTrue(), select.getIfFalse(), Level::Or) + " if " +
                        use(select.getCondition(), Level::Or) + " else " + use(select.getIfFalse()),
                    Level::Conditional};
      })
      .Default([&](Operation *) { return textOfFunction(op); });
}

Formulas::Text Formulas::textOfIndex(ExprAttr expr, ValueRange operands) {
  Texts leaves;
  for (Value operand : operands)
    leaves.push_back(use(operand, Level::Primary));
  Level level = expr.is(ExprKind::Or)    ? Level::Or
                : expr.is(ExprKind::And) ? Level::And
                : expr.is(ExprKind::Not) ? Level::Not
                : expr.isIndex()         ? Level::Sum
                                         : Level::Compare;
  return {indexText(expr, leaves), level};
}

/// A load whose condition is false may give any value, so it is printed with `else 0`.
Formulas::Text Formulas::textOfLoad(LoadOp load) {
  Text own{use(load.getTensor()) + subscripts(load.getSubscripts(), indices(load.getIndices()))};
  if (load.isGuarded())
    own = {own.text + " else " +
               (load.getFallback() ? use(load.getFallback(), Level::Primary)
                                   : literalText(load.getLiteralAttr())),
           Level::Conditional};
  if (!load.getCondition() || layout.guarded.contains(load))
    return own;
  return {(load.isGuarded() ? "(" + own.text + ")" : own.text) + " if " +
              use(load.getCondition(), Level::Or) + " else 0",
          Level::Conditional};
}

Formulas::Text Formulas::textOfReduction(ReduceOp reduce) {
  auto scope = openScope();
  std::string over = llvm::join(ranges(reduce, indices(reduce.getIndices())), ", ");
  std::string terms = typedList(reduce.getBody()->getTerminator()->getOperands());
  StringRef word = wordFor(reduce);
  if (!reduce.isScan())
    return {word.str() + "(" + terms + " for " + over + ")"};
  return {"scan(" + terms + (reduce.getReversed() ? " along reversed " : " along ") +
          typedList(reduce.getAlong()) +
          (word == "sum"    ? ""
           : word == "prod" ? " by mul"
                            : " by " + word.str()) +
          ")"};
}

Formulas::Text Formulas::infix(Value lhs, StringRef symbol, Value rhs, Level level) {
  bool chains = level != Level::Compare && level != Level::Power;
  return {beside(lhs, rhs, chains ? level : tighter(level)) + " " + symbol.str() + " " +
              use(rhs, tighter(level)),
          level};
}

Formulas::Text Formulas::textOfFunction(Operation *op) {
  StringRef name = op->getName().stripDialect();
  Value first = op->getOperand(0), last = op->getOperands().back();
  bool isBool = first.getType().isInteger(1);
  if (isa<NotOp>(op) && isBool)
    return {"not " + use(first, Level::Not), Level::Not};
  if (isa<NegOp, NotOp>(op))
    return {(isa<NegOp>(op) ? "-" : "~") + typed(first, Level::Power), Level::Unary};
  if (isa<AndOp, OrOp>(op) && isBool)
    return infix(first, name, last, isa<AndOp>(op) ? Level::And : Level::Or);
  if (isa<MulOp>(op) && first == last)
    return {typed(first, Level::Primary) + " ** 2", Level::Power};
  if (auto negated = last.getDefiningOp<NegOp>();
      isa<AddOp>(op) && layout.inlined.contains(negated))
    return infix(first, "-", negated.getInput(), Level::Sum);
  for (const Operator &known : operators)
    if (known.function == name)
      return infix(first, known.symbol, last, known.level);
  return {name.str() + "(" + beside(first, last, Level::Conditional) +
          (op->getNumOperands() == 2 ? ", " + use(last) : "") + ")"};
}

} // namespace opsmith::printer
