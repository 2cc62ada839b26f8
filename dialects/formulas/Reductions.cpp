// Reductions and scans: `sum(%x[%i] for %i < %n)`, `argmax(...)`, and `scan(%x[%i] along %i)`.
#include "dialects/formulas/Reader.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

/// How the terms are combined: by a named combiner, by a function, or as the place of an extreme.
struct Reader::Combination {
  std::optional<Combiner> combiner = {};
  StringRef function = {};
  std::optional<Comparison> wins = {};
  SmallVector<Attribute> identities = {};
  /// For each value, whether its terms had no dtype.
  SmallVector<bool> isOpen = {};
  /// For each value, whether it has a shadow. The shadows come after all the values.
  SmallVector<bool> hasShadow = {};
};

Reader::Combination Reader::findCombination(const Node &node) {
  const Node *by = node.findClause("by"), *from = node.findClause("from");
  Combination how;
  if (by && node.text != "reduce" && node.text != "scan")
    emitError(by->where, "only 'reduce' and 'scan' take 'by'");
  if (node.text == "argmax" || node.text == "argmin") {
    how.wins = node.text == "argmax" ? Comparison::Gt : Comparison::Lt;
    return how;
  }
  if (by && (by->operands.size() != 1 || by->operands[0].kind != Node::Word))
    emitError(by->where, "expected add, mul, min, max or a function, such as @f");
  StringRef name = by ? by->operands[0].text : node.text;
  if (by && *by->operands[0].where.getPointer() == '@')
    how.function = name;
  else
    how.combiner = llvm::StringSwitch<std::optional<Combiner>>(name)
                       .Cases({"sum", "add", "any", "scan"}, Combiner::Add)
                       .Cases({"prod", "mul", "all"}, Combiner::Mul)
                       .Case("min", Combiner::Min)
                       .Case("max", Combiner::Max)
                       .Default(std::nullopt);
  if (!how.combiner && how.function.empty())
    emitError(by ? by->where : node.where,
              "expected 'by', and then add, mul, min, max or a function, such as @f");
  if (how.function.empty() == (from != nullptr))
    emitError(
        node.where,
        "'by' with a function needs 'from' with its identity, and only then is there a 'from'");
  for (const Node &identity : from ? ArrayRef(from->operands) : ArrayRef<Node>()) {
    bool isBool = identity.text == "true" || identity.text == "false";
    how.identities.push_back(isBool ? integerLiteral(getContext(), identity.text == "true")
                                    : evaluate(identity).literal);
    if (!how.identities.back())
      emitError(identity.where, "expected a number");
  }
  return how;
}

/// Emits the terms of one iteration, and then their shadows. A term that the reduction's `if`
/// leaves out is replaced by the identity.
SmallVector<Value> Reader::evaluateTerms(const Node &node, Combination &how) {
  const Node *filter = node.findClause("if");
  Term keeps = filter ? evaluate(filter->operands[0]) : Term();
  Terms all;
  if (filter)
    under(keeps, filter->where, [&] { all = evaluateAll(node.operands); });
  else
    all = evaluateAll(node.operands);

  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (how.wins && all.size() == 1 && b.getBlock()->getNumArguments() == 1 &&
      node.findClause("for")->operands.size() == 1) {
    all.emplace_back(Value(b.getBlock()->getArgument(0)));
    how.identities = {b.getF64FloatAttr(how.wins == Comparison::Gt ? -infinity : infinity),
                      b.getF64FloatAttr(infinity)};
  } else if (how.wins) {
    emitError(node.where) << "'" << node.text << "' takes one value and one range";
  } else if (how.combiner >= Combiner::Min) {
    how.identities.assign(all.size(),
                          b.getF64FloatAttr(how.combiner == Combiner::Min ? infinity : -infinity));
  } else if (how.combiner) {
    how.identities.assign(all.size(), integerLiteral(getContext(), how.combiner == Combiner::Mul));
  }
  if (all.empty() || how.identities.size() != all.size())
    emitError(node.where) << "there are " << all.size() << " value(s) to combine, and "
                          << how.identities.size() << " after 'from'";

  // In `reduce(%x[%i], 1 for ... by @f ...)`, the function will probably mix its values, so the `1`
  // takes the dtype of `%x`.
  const auto *typed = llvm::find_if(all, [](const Term &term) { return term.kind == Term::Typed; });
  Type shared = how.function.empty() || typed == all.end() ? Type() : typed->getType();
  SmallVector<Value> values, shadows;
  for (auto [term, identity] : llvm::zip(all, how.identities)) {
    bool isBool = terms.commonType(term, node.where) == b.getI1Type();
    if (node.text == "any" || node.text == "all")
      term = Term(terms.coerce(term, b.getI1Type(), node.where));
    else if (isBool && how.combiner == Combiner::Add) // It counts.
      term = terms.convert(term, b.getIndexType(), node.where);
    else if (shared && (term.kind == Term::Literal || term.kind == Term::Open))
      term = Term(terms.coerce(term, shared, node.where));
    how.isOpen.push_back(term.kind != Term::Typed && !term.isCondition());
    auto filtered = [&, &identity = identity](Value value) {
      return filter ? terms.select(keeps, Term(value), Term(identity), node.where).value : value;
    };
    values.push_back(filtered(terms.settle(term, node.where)));
    if (how.hasShadow.emplace_back(how.isOpen.back() && term.isWhole() && !isBool && how.combiner &&
                                   *how.combiner <= Combiner::Mul))
      shadows.push_back(filtered(terms.coerce(term, b.getF64Type(), node.where)));
  }
  values.append(shadows);
  return values;
}

/// Emits the `combine` region of `argmax` or `argmin`. NaN beats any number, and the earlier of two
/// equal values wins.
static SmallVector<Value> emitWinner(ImplicitLocOpBuilder b, Comparison wins,
                                     ValueRange arguments) {
  Value u = arguments[0], p = arguments[1], v = arguments[2], q = arguments[3];
  auto beats = [&](Value x, Value y) -> Value {
    Value isNan = CompareOp::create(b, Comparison::Ne, x, x);
    Value isNumber = CompareOp::create(b, Comparison::Eq, y, y);
    Value isBetter = CompareOp::create(b, wins, x, y);
    return OrOp::create(b, isBetter, AndOp::create(b, isNan, isNumber));
  };
  Value isEarlier = CompareOp::create(b, Comparison::Lt, p, q);
  Value holds = NotOp::create(b, beats(v, u));
  holds = AndOp::create(b, isEarlier, holds);
  Value isFirst = OrOp::create(b, beats(u, v), holds);
  return {SelectOp::create(b, isFirst, u, v), SelectOp::create(b, isFirst, p, q)};
}

/// The dtypes of a reduction are known only once its body has been read, so that is read into a
/// draft. This makes the real op, and leaves the builder after it.
ReduceOp Reader::finishReduction(ReduceOp draft, const Combination &how, ValueRange values,
                                 SMLoc where) {
  Location location = draft.getLoc();
  YieldOp::create(b, location, values);
  b.setInsertionPoint(draft);
  SmallVector<Attribute> combiners;
  if (how.combiner)
    combiners.assign(values.size(), b.getAttr<CombinerAttr>(*how.combiner));
  auto reduce =
      ReduceOp::create(b, location, values.getTypes(), draft.getIndices(), draft.getRanges(),
                       draft.getStartsAttr(), b.getArrayAttr(combiners),
                       b.getArrayAttr(how.combiner ? ArrayRef<Attribute>() : how.identities),
                       draft.getAlong(), draft.getReversed());
  reduce.getRegion().takeBody(draft.getRegion());
  draft.erase();
  if (!how.combiner) {
    Block *block = b.createBlock(&reduce.getCombine());
    for (size_t number = 0; number < 2 * values.size(); ++number)
      block->addArgument(values[number % values.size()].getType(), location);
    SmallVector<Value> combined;
    if (how.wins) {
      combined = emitWinner({location, b}, *how.wins, block->getArguments());
    } else {
      Terms results = call(
          how.function,
          llvm::map_to_vector<1>(block->getArguments(), [](Value value) { return Term(value); }),
          where);
      if (results.size() != values.size())
        emitError(where) << "'@" << how.function << "' must return " << values.size()
                         << " value(s)";
      for (auto [result, value] : llvm::zip(results, values))
        combined.push_back(terms.coerce(result, value.getType(), where));
    }
    YieldOp::create(b, location, combined);
  }
  b.setInsertionPointAfter(reduce);
  return reduce;
}

/// Turns a reduction's results into terms. `argmax` and `argmin` give only the index, which is -1
/// over an empty range.
Terms Reader::resultsOf(ValueRange values, const Combination &how, SMLoc where) {
  if (!isOk())
    return Terms(1);
  if (how.wins) {
    Term place(values[1]),
        isNone = terms.compare(Comparison::Eq, {place, Term(how.identities[1])}, where);
    Term none(integerLiteral(getContext(), -1));
    return {terms.reopen(terms.select(isNone, none, place, where).value, where)};
  }
  Terms results;
  size_t nextShadow = how.isOpen.size();
  for (auto [value, isOpen, hasShadow] : llvm::zip(values, how.isOpen, how.hasShadow))
    results.push_back(isOpen
                          ? terms.reopen(value, where, hasShadow ? values[nextShadow++] : Value())
                          : Term(value));
  return results;
}

static ReduceOp createDraft(OpBuilder &b, Location location, ValueRange along = {},
                            bool isReversed = false) {
  ArrayAttr none = b.getArrayAttr({});
  return ReduceOp::create(b, location, TypeRange(), ValueRange(), none, ArrayAttr(), none, none,
                          along, isReversed);
}

Terms Reader::evaluateReduction(const Node &node) {
  Combination how = findCombination(node);
  if (const Node *along = node.findClause("along"))
    emitError(along->where, "only 'scan' takes 'along'");
  SmallVector<Value> values;
  nest(
      node.findClause("for")->operands, Scope::Independent,
      [&](bool) { return createDraft(b, locate(node.where)); },
      [&] { values = evaluateTerms(node, how); },
      [&](Operation *draft) {
        values = finishReduction(cast<ReduceOp>(draft), how, values, node.where).getValues();
      });
  return resultsOf(values, how, node.where);
}

Terms Reader::evaluateScan(const Node &node) {
  Combination how = findCombination(node);
  const Node *along = node.findClause("along");
  if (!along || node.findClause("for")) {
    emitError(node.where, "a scan is written %out[%i] = scan(%x[%i] along %i)");
    return Terms(1);
  }
  SmallVector<Value> own;
  for (const Node &axis : along->operands) {
    own.push_back(evaluateIndex(axis, /*keepsPacks=*/true).getValue());
    if (!own.back() || own.back().getParentBlock() != b.getBlock() ||
        !isa_and_present<MapOp>(b.getBlock()->getParentOp()))
      emitError(axis.where, "a scan runs along an axis of the element that its statement writes, "
                            "over a whole dimension");
  }
  if (!isOk())
    return Terms(1);
  // Every term counts, whether or not the scan's value is used in this iteration.
  llvm::SaveAndRestore unmasked(mask, Value());
  SmallVector<Value> values = evaluateTerms(node, how);
  if (!isOk())
    return Terms(1);
  ReduceOp draft = createDraft(b, locate(node.where), own, node.findClause("reversed"));
  enter(draft, {});
  return resultsOf(finishReduction(draft, how, values, node.where).getValues(), how, node.where);
}

} // namespace opsmith::formulas
