// Ranges such as `1 <= %j <= %i`, and the ops that run over them.
#include "dialects/formulas/Reader.h"
#include "dialects/source/Limits.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

Reader::Range Reader::evaluateRange(const Node &node) {
  Range range{"%", node.where, {0, 0}};
  size_t count = node.operands.size();
  auto rises = [](const Node::Operator &infix) { return infix.text.starts_with("<"); };
  if (node.kind != Node::Comparison || count > 3 || node.operands[count - 2].kind != Node::Name ||
      !llvm::all_of(node.operators, rises)) {
    emitError(node.where, "expected a range, such as %i < %n or 1 <= %i < %n");
    return range;
  }
  range.name = node.operands[count - 2].text;
  range.where = node.operands[count - 2].where;
  auto &[low, high] = range.values;
  if (count == 3)
    low = evaluateIndex(node.operands[0]) + int{node.operators[0].text == "<"};
  high = evaluateIndex(node.operands.back()) + int{node.operators.back().text == "<="};
  if (isPackSize(high.getValue()) && low.isConstant(0))
    high = Expr::node(ExprKind::Pack, high);
  return range;
}

ForOp Reader::createFor(SMLoc where) {
  return ForOp::create(b, locate(where), ValueRange(), b.getArrayAttr({}), ArrayAttr());
}

IterateOp Reader::createIterate(SMLoc where, ValueRange inits, Value condition) {
  return IterateOp::create(b, locate(where), inits.getTypes(), ValueRange(), b.getArrayAttr({}),
                           ArrayAttr(), inits, condition);
}

void Reader::declareAxes(const Ranges &ranges, Block &body) {
  for (const Range &range : ranges) {
    Value axis =
        body.addArgument(b.getIndexType(), named(range.name.drop_front(), locate(range.where)));
    declare(range.name, Term(axis), range.where);
    // An earlier axis, which has been erased, may have had the same address.
    axes[axis] = range.values;
    terms.packAxes.erase(axis);
    if (range.values.isPack())
      terms.packAxes.insert(axis);
  }
}

void Reader::enter(Operation *scope, const Ranges &ranges) {
  setRanges(scope, llvm::map_to_vector(ranges, std::mem_fn(&Range::values)));
  declareAxes(ranges, *b.createBlock(&scope->getRegion(0)));
}

void Reader::nest(ArrayRef<Node> nodes, Scope::Kind kind, ScopeMaker make,
                  function_ref<void()> body, function_ref<void(Operation *)> finish) {
  Ranges group;
  auto isFree = [&](const Node &node) {
    return llvm::none_of(group, [&](const Range &range) { return node.mentions(range.name); });
  };
  while (!nodes.empty() && isOk() && isFree(nodes[0])) {
    group.push_back(evaluateRange(nodes.consume_front()));
    if (group.size() > mostAxes)
      emitError(group.back().where) << "a statement may have at most " << mostAxes << " axes";
  }
  // Only a formula's ranges can depend on one another.
  if (!nodes.empty())
    claim();
  descend(getCurrentLocation(), [&] {
    Operation *scope = make(nodes.empty());
    Block *outside = b.getBlock();
    Block::iterator after = b.getInsertionPoint();
    within(kind, [&] {
      enter(scope, group);
      if (nodes.empty())
        body();
      else
        nest(nodes, kind, make, body, finish);
      if (finish && isOk())
        finish(scope);
    });
    b.setInsertionPoint(outside, after);
  });
}

Expr Reader::boundBySizes(const Expr &index, bool isUpper) {
  auto varies = [&](Value leaf) {
    return leaf.getDefiningOp() || leaf.getParentBlock() != def.getBody();
  };
  if (!index.hasLeaf(varies))
    return index;
  Exprs parts;
  // In `%k * %i`, the sign of `%k` is not known, so either end of `%i` may give the bound.
  auto isSymbolic = [&](const Expr &factor) {
    return !factor.hasLeaf(varies) && !factor.is(ExprKind::Constant);
  };
  if (index.is(ExprKind::Mul) && llvm::any_of(index.getOperands(), isSymbolic)) {
    bool isFirst = isSymbolic(index[0]);
    // Each such product doubles the bound, so they may not nest.
    llvm::SaveAndRestore nested(isInSignedProduct, true);
    for (bool end : {false, true})
      if (Expr bound = nested.get() ? Expr() : boundBySizes(index[isFirst], end))
        parts.push_back(index[!isFirst] * bound);
    return parts.size() == 2 ? Expr::node(isUpper ? ExprKind::Max : ExprKind::Min, parts) : Expr();
  }
  descend(getCurrentLocation(), [&] {
    if (auto axis = axes.find(index.getValue());
        index.getValue() && axis != axes.end() && axis->second.high) {
      AxisRange range = axis->second;
      parts = {boundBySizes(isUpper ? extentOf(range.high) - 1 : range.low, isUpper)};
    }
    for (auto [number, operand] : llvm::enumerate(index.getOperands()))
      parts.push_back(
          boundBySizes(operand, index.is(ExprKind::Sub) && number ? !isUpper : isUpper));
  });
  // `min(%count, %n)` is at most `%n`, whatever `%count` is.
  if (index.is(isUpper ? ExprKind::Min : ExprKind::Max))
    llvm::erase_if(parts, [](const Expr &part) { return !part; });
  if (parts.empty() || llvm::any_of(parts, [](const Expr &part) { return !part; }))
    return {};
  auto isPositive = [](const Expr &part) {
    return part.is(ExprKind::Constant) && part.getNumber() > 0;
  };
  switch (index.getKind()) {
  case ExprKind::Operand:
    return parts[0];
  case ExprKind::Min:
  case ExprKind::Max:
    return parts.size() == 1 ? parts[0] : Expr::node(index.getKind(), parts);
  case ExprKind::Add:
  case ExprKind::Sub:
    return Expr::node(index.getKind(), parts);
  case ExprKind::Mul:
    return llvm::any_of(index.getOperands(), isPositive) ? Expr::node(ExprKind::Mul, parts)
                                                         : Expr();
  case ExprKind::FloorDiv:
  case ExprKind::CeilDiv:
    return index[1].hasLeaf(varies) ? Expr() : Expr::node(index.getKind(), parts);
  default:
    return {};
  }
}

} // namespace opsmith::formulas
