// `scatter` with its `put`, and the assignment that ends in ranges: `%t[%k[%i]] += 1 for %i < %n`.
#include "dialects/formulas/Reader.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

void Reader::readScatter() {
  accept("scatter");
  std::optional<Combiner> combiner = symbolizeCombiner(peekWord());
  if (!combiner) {
    (void)refuse("a combiner: set, add, mul, min or max");
    return;
  }
  accept(peekWord());
  Name name;
  Attribute initial;
  if (parseOperand(name) || (acceptWord("from") && parseLiteral(*this, initial)) ||
      parseKeyword("over"))
    return;
  if (initial && mask)
    emitError(name.location,
              "a scatter under an 'if' cannot have 'from'; assign its start beforehand");
  Node target{Node::Element, name.location, name.name};
  llvm::SaveAndRestore own(scatterTarget, &std::as_const(target));
  emitScatter(readRanges(), *combiner, target, initial, [&] { readBlock(); });
}

/// Ranges that later ones depend on become a loop around the scatter.
void Reader::emitScatter(ArrayRef<Node> ranges, Combiner combiner, const Node &target,
                         Attribute initial, function_ref<void()> body) {
  Term array = lookUp(target.text, target.where);
  if (array.kind != Term::Array || !array.tensor->value || !array.tensor->element)
    emitError(target.where) << "'" << target.text << "' is no tensor that can be written";
  nest(
      ranges, Scope::Independent,
      [&](bool isInnermost) -> Operation * {
        if (isInnermost)
          return ScatterOp::create(b, locate(target.where), combiner, array.tensor->value, initial,
                                   ValueRange(), b.getArrayAttr({}), ArrayAttr());
        if (initial)
          emitError(target.where,
                    "a scatter whose ranges depend on one another cannot have 'from'; "
                    "its target starts as zeros, or assign to it beforehand");
        return createIterate(target.where);
      },
      body);
  forgetLoads();
}

void Reader::emitPut(const Term &value, const Node &element, bool skips) {
  Term array = lookUpTensor(element);
  if (!isOk())
    return;
  Value term = terms.coerce(value, array.tensor->element, element.where);
  Exprs all = evaluateSubscripts(element, *array.tensor);
  auto scatter = cast<ScatterOp>(b.getBlock()->getParentOp());
  // An explicit loop around the scatter is still being parsed, so its axes belong to no op yet.
  auto isOwn = [&](Value leaf) {
    Operation *owner = leaf.getParentBlock()->getParentOp();
    return owner && scatter->isAncestor(owner);
  };
  for (const Expr &index : all)
    if (scatter.getInitial() && index.isIndex() && !index.getValue() &&
        index.hasLeaf([&](Value leaf) {
          return isa<BlockArgument>(leaf) && leaf.getParentBlock() != def.getBody();
        }) &&
        !index.hasLeaf(isOwn))
      emitError(element.where, "'from' would start all of this dimension anew in each iteration, "
                               "since only a bare axis picks a slice; assign the start beforehand");
  SmallVector<Value> indices;
  ArrayAttr subscripts = storeAll(getContext(), all, indices);
  PutOp::create(b, locate(element.where), term, indices, subscripts, skips, mask);
}

/// `put %v at [%i + %j] if %c else skip : T`. Only the value and the subscripts are required.
void Reader::readPut() {
  SMLoc where = getCurrentLocation();
  if (!isa_and_present<ScatterOp>(b.getBlock()->getParentOp()) ||
      scopes.back().kind != Scope::Independent) {
    emitError(where, "'put' ends a 'scatter', and takes its condition after its subscripts");
    return;
  }
  accept("put");
  Node value = trees.parse(), element{Node::Element, where, scatterTarget->text};
  if (parseKeyword("at") || parseCommaSeparatedList(Delimiter::Square, [&] {
        element.operands.push_back(trees.parse());
        return success();
      }))
    return;
  std::optional<Node> filter =
      acceptWord("if") ? std::optional(trees.parseCondition()) : std::nullopt;
  bool skips = acceptWord("else") && succeeded(parseKeyword("skip"));
  Type type;
  if (!accept(":") || parseElementType(*this, type) || value.kind != Node::Name)
    claim();
  auto put = [&] {
    Term term = evaluate(value);
    emitPut(type ? Term(terms.coerce(term, type, where)) : term, element, skips);
  };
  if (filter)
    under(evaluate(*filter), where, put);
  else
    put();
}

} // namespace opsmith::formulas
