// Evaluates operators, conditionals and the built-in functions.
#include "dialects/formulas/Reader.h"
#include "dialects/formulas/Spelling.h"
#include "dialects/source/ScalarFunctions.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

constexpr StringLiteral reductions[] = {"sum", "prod",   "min",    "max",   "any",
                                        "all", "argmax", "argmin", "reduce"};
constexpr StringLiteral otherWords[] = {"scan", "complex", "bitcast", "epsilon", "pi",
                                        "inf",  "nan",     "true",    "false",   "index"};

static std::string suggestWord(StringRef word) {
  SmallVector<StringRef> known(std::begin(reductions), std::end(reductions));
  known.append(std::begin(otherWords), std::end(otherWords));
  for (const ScalarFunction &function : scalarFunctions())
    known.push_back(function.name);
  return suggest(word, known);
}

Term Reader::evaluate(const Node &node) {
  Terms all = evaluateSeveral(node);
  if (all.size() == 1)
    return all[0];
  emitError(node.where) << "this gives " << all.size() << " values, where one is needed";
  return {};
}

Terms Reader::evaluateAll(ArrayRef<Node> nodes) {
  Terms all;
  for (const Node &node : nodes)
    all.append(evaluateSeveral(node));
  return all;
}

Terms Reader::evaluateSeveral(const Node &node) {
  Terms results(1);
  descend(node.where, [&] {
    // In `%x[%k[%i] + 1]`, the sum is computed as an index. That holds through operators, `min`,
    // `max` and `abs`, but not inside a conversion, a reduction or any other call.
    bool passesOn = llvm::is_contained({Node::Unary, Node::Chain, Node::Conditional}, node.kind) ||
                    (node.kind == Node::Builtin && node.clauses.empty() &&
                     llvm::is_contained({"min", "max", "abs"}, node.text));
    llvm::SaveAndRestore inIndex(isInIndex, isInIndex && passesOn);
    switch (node.kind) {
    case Node::Number:
      results = {Term(node.literal)};
      break;
    case Node::Name:
      results = {lookUp(node.text, node.where)};
      break;
    case Node::Word:
      results = {evaluateWord(node)};
      break;
    case Node::Conversion:
      if (node.operands.size() == 1)
        results = {terms.convert(evaluate(node.operands[0]), resolveType(node.type, node.where),
                                 node.where)};
      else
        emitError(node.where, "a conversion takes one value");
      break;
    case Node::Builtin:
      results = evaluateBuiltin(node);
      break;
    case Node::Call:
      results = call(node.text, evaluateAll(node.operands), node.where);
      break;
    case Node::Element:
      results = {evaluateElement(node, nullptr)};
      break;
    case Node::Otherwise:
      results = {evaluateElement(node.operands[0], &node.operands[1])};
      break;
    case Node::Unary:
      results = {evaluateUnary(node)};
      break;
    case Node::Chain:
      results = {evaluateChain(node)};
      break;
    case Node::Comparison:
      results = {evaluateComparison(node)};
      break;
    case Node::Conditional:
      results = evaluateConditional(node);
      break;
    case Node::Tuple:
      results = evaluateAll(node.operands);
      break;
    case Node::List:
      results = {evaluateTable(node)};
      break;
    default:
      emitError(node.where) << "expected a value; '" << node.text << "' reads as a dtype";
    }
  });
  return results;
}

Expr Reader::evaluateIndex(const Node &node, bool keepsPacks) {
  llvm::SaveAndRestore inIndex(isInIndex, true);
  return terms.asIndex(evaluate(node), node.where, keepsPacks);
}

Term Reader::evaluateWord(const Node &node) {
  if (node.text == "pi")
    return Term(b.getF64FloatAttr(llvm::numbers::pi));
  if (node.text.equals_insensitive("true") || node.text.equals_insensitive("false"))
    return Term(
        terms.coerce(Term(integerLiteral(getContext(), node.text.equals_insensitive("true"))),
                     b.getI1Type(), node.where));
  InFlightDiagnostic error = emitError(node.where);
  if (find(("%" + node.text).str()) || node.text.size() == 1)
    error << "a name starts with '%': write '%" << node.text << "'";
  else if (findScalarFunction(node.text))
    error << "'" << node.text << "' needs its arguments, in parentheses";
  else
    error << "'" << node.text << "' is unknown" << suggestWord(node.text);
  return {};
}

Term Reader::apply(StringRef function, Terms operands, SMLoc where) {
  if (isInIndex && indexOperatorOf(function))
    for (Term &operand : operands)
      if (terms.isInteger(operand))
        operand = Term(terms.asIndex(operand, where));
  return terms.apply(function, std::move(operands), where);
}

Term Reader::applyOperator(StringRef symbol, Terms operands, SMLoc where) {
  StringRef function = llvm::StringSwitch<StringRef>(symbol)
                           .Case("+", "add")
                           .Case("-", "sub")
                           .Case("*", "mul")
                           .Case("/", "div")
                           .Case("%", "mod")
                           .Case("**", "pow")
                           .Case("&", "and")
                           .Case("|", "or")
                           .Case("^", "xor")
                           .Case("<<", "shl")
                           .Case(">>", "shr")
                           .Default(symbol);
  return apply(function, std::move(operands), where);
}

Term Reader::evaluateUnary(const Node &node) {
  Term operand = evaluate(node.operands[0]);
  if (node.text == "not")
    return terms.negate(operand, node.where);
  return node.text == "+" ? operand
                          : apply(node.text == "-" ? "neg" : "not", {operand}, node.where);
}

/// The right side of `and` and `or` loads only where the left has not decided.
Term Reader::evaluateChain(const Node &node) {
  Term result = evaluate(node.operands[0]);
  for (const auto &[infix, operand] : llvm::zip(node.operators, llvm::drop_begin(node.operands))) {
    if (infix.text != "and" && infix.text != "or") {
      result = applyOperator(infix.text, {result, evaluate(operand)}, infix.where);
      continue;
    }
    Term other;
    under(infix.text == "and" ? result : terms.negate(result, node.where), node.where,
          [&] { other = evaluate(operand); });
    result = terms.join(*symbolizeExprKind(infix.text), result, other, infix.where);
  }
  return result;
}

Term Reader::evaluateComparison(const Node &node) {
  // In the order of `Comparison`.
  static constexpr StringLiteral symbols[] = {"==", "!=", "<", "<=", ">", ">="};
  Term all, lhs = evaluate(node.operands[0]);
  for (const auto &[infix, operand] : llvm::zip(node.operators, llvm::drop_begin(node.operands))) {
    Term rhs = evaluate(operand);
    auto comparison = static_cast<Comparison>(llvm::find(symbols, infix.text) - symbols);
    Term holds = terms.compare(comparison, {lhs, rhs}, infix.where);
    all = all.kind == Term::Invalid ? holds : terms.join(ExprKind::And, all, holds, infix.where);
    lhs = rhs;
  }
  return all;
}

Terms Reader::evaluateConditional(const Node &node) {
  const Node &test = node.operands[1];
  Term condition = evaluate(test);
  Terms ifTrue, ifFalse;
  under(condition, test.where, [&] { ifTrue = evaluateSeveral(node.operands[0]); });
  under(terms.negate(condition, test.where), test.where,
        [&] { ifFalse = evaluateSeveral(node.operands[2]); });
  if (ifTrue.size() != ifFalse.size())
    emitError(node.where, "both sides must give equally many values");
  for (auto [first, second] : llvm::zip(ifTrue, ifFalse))
    first = terms.select(condition, first, second, node.where);
  return ifTrue;
}

Terms Reader::evaluateBuiltin(const Node &node) {
  StringRef name = node.text;
  ArrayRef<Node> arguments = node.operands;
  auto refuse = [&](const Twine &problem) {
    emitError(node.where) << "'" << name << "' " << problem;
    return Terms(1);
  };
  if (name == "scan")
    return evaluateScan(node);
  if (node.findClause("for") && llvm::is_contained(reductions, name))
    return evaluateReduction(node);
  if (name == "sum" && arguments.size() == 1)
    if (const Term *total = find((arguments[0].text + sumSuffix).str()))
      return {*total};
  const ScalarFunction *function = findScalarFunction(name);
  bool isExtreme = name == "min" || name == "max";
  if (llvm::is_contained(reductions, name) && (!isExtreme || arguments.size() < 2))
    return refuse("needs a range, as in " + name + "(%x[%i] for %i < %n)");
  if (!function && name != "complex" && name != "bitcast" && name != "epsilon")
    return refuse(name == "where" || name == "select" ? "is unknown; write 'a if condition else b'"
                  : !findFunction(name, {}).empty()
                      ? "is unknown; did you mean '@" + name.str() + "'?"
                      : "is unknown" + suggestWord(name));
  if (!node.clauses.empty())
    return refuse("is no reduction, and takes no '" + node.clauses[0].text + "'");

  Location location = locate(node.where);
  if (name == "epsilon" || name == "bitcast") {
    if (arguments.size() != 1U + (name == "bitcast") || arguments.back().kind != Node::TypeName)
      return refuse(name == "epsilon" ? "is written epsilon(T)" : "is written bitcast(%x, ui32)");
    Type type = resolveType(arguments.back().type, node.where);
    if (name == "epsilon")
      return {Term(Value(EpsilonOp::create(b, location, type)))};
    Value input = terms.settle(evaluate(arguments[0]), node.where);
    return {Term(Value(BitcastOp::create(b, location, type, input)))};
  }
  Terms operands = evaluateAll(arguments);
  size_t count = function ? function->operands : 2;
  if (isExtreme ? operands.size() < count : operands.size() != count)
    return refuse("takes " + Twine(count) + " value(s), got " + Twine(operands.size()));
  if (!function) {
    Type type = terms.commonType(operands, node.where);
    if (!type)
      return refuse("needs a dtype for its parts, as in complex(T(0), 1)");
    Value real = terms.coerce(operands[0], type, node.where);
    Value z = ComplexOp::create(b, location, real, terms.coerce(operands[1], type, node.where));
    return {Term(z)};
  }
  Term result = apply(name, Terms(ArrayRef(operands).take_front(count)), node.where);
  for (const Term &more : ArrayRef(operands).drop_front(count))
    result = apply(name, {result, more}, node.where);
  return {result};
}

} // namespace opsmith::formulas
