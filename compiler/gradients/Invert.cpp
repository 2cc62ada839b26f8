// Rewrites an accumulation as a `for` over the elements of its target, each of which sums its own
// values. Several of those can then be merged into one pass.
//
//   %x_grad[%i + %p] += %g[%i] * %w[%p]    =>    for (%t < %n) {
//       for %i < %m, %p < 3                        %x_grad[%t] += sum(%g[%t - %p] * %w[%p]
//                                                      for %p < 3 if 0 <= %t - %p < %m)
//
// A shifted subscript is solved only if the other ranges are constant, as a stencil's are. Every
// element would otherwise test a long range, of which few values reach it. A loaded, clamped or
// strided subscript stays a scatter too.
#include "compiler/gradients/Derivation.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith::gradients {

static bool isShort(Value axis) { return constantOf(rangeOf(axis).getExtent()).has_value(); }

namespace {

class Inverter {
public:
  explicit Inverter(ScatterOp scatter)
      : scatter(scatter), variables(scatter), subscripts(Element::of(scatter).getSubscripts()),
        solved(subscripts.size()), b(scatter) {}
  /// Whether each subscript that varies has an axis to solve for.
  bool plan();
  bool keepsAnAxis() const {
    return llvm::any_of(solved, [](Value axis) { return axis; });
  }
  void run();

private:
  Value chooseShifted(const Subscript &subscript);
  Value emitTerm(IRMapping &copies, ArrayRef<Expr> positions);

  ScatterOp scatter;
  Variables variables;
  Subscripts subscripts;
  /// For each subscript its axis, or null if it is the same throughout the scatter.
  Values solved, summed;
  bool shifts = false;
  SourceBuilder b;
};

} // namespace

bool Inverter::plan() {
  for (auto [subscript, axis] : llvm::zip(subscripts, solved)) {
    if (!variables.occurIn(subscript.index))
      continue;
    Value own = subscript.index.getValue();
    shifts |= !own;
    own = own ? own : chooseShifted(subscript);
    if (!own || !isAxis(own) || llvm::is_contained(solved, own))
      return false;
    axis = own;
  }
  summed = llvm::filter_to_vector(axesOf(scatter),
                                  [&](Value axis) { return !llvm::is_contained(solved, axis); });
  if (!shifts)
    return true;
  // The values are computed for elements that get none, where a divisor might be 0.
  auto hasDivisor = [](Operation *op) {
    bool found = false;
    op->getAttrDictionary().walk([&](ExprAttr expr) {
      found |= expr.getKind() >= ExprKind::FloorDiv && expr.getKind() <= ExprKind::Mod &&
               !expr[1].is(ExprKind::Constant);
    });
    return found;
  };
  return llvm::all_of(summed, isShort) && !anyOp(scatter, hasDivisor) &&
         llvm::all_of(*scatter.getBody(), [](Operation &op) { return !op.getNumRegions(); });
}

/// The longest axis of the subscript, if its step is 1 or -1 and no other subscript has it.
Value Inverter::chooseShifted(const Subscript &subscript) {
  std::optional<LinearForm> form = variables.linearize(subscript.index);
  Operation *statement = scatter->getParentOp();
  if (!form || variables.hasLoaded(subscript.index) || form->constant.hasLeaf([&](Value leaf) {
        return !isa<DefOp>(statement) && leaf.getParentBlock() != defOf(leaf).getBody();
      }))
    return {};
  Values axes(form->coefficients.keys());
  const Value *longest = llvm::find_if_not(axes, isShort);
  Value axis = longest == axes.end() ? axes.front() : *longest;
  std::optional<int64_t> step = constantOf(form->coefficients[axis]);
  auto hasIt = [&](const Subscript &each) {
    return llvm::is_contained(each.index.getLeaves(), axis);
  };
  return step && std::abs(*step) == 1 && llvm::count_if(subscripts, hasIt) == 1 ? axis : Value();
}

Value Inverter::emitTerm(IRMapping &copies, ArrayRef<Expr> positions) {
  Expr isReached;
  for (auto [subscript, axis, position] : llvm::zip(subscripts, solved, positions)) {
    if (!axis || subscript.index.getValue())
      continue;
    LinearForm form = *variables.linearize(subscript.index);
    Expr rest = form.constant;
    for (const auto &[other, step] : form.coefficients)
      rest = other == axis ? rest : rest + Expr(copies.lookup(other)) * step;
    Expr value =
        foldConstants(constantOf(form.coefficients[axis]) == 1 ? position - rest : rest - position);
    copies.map(axis, b.evaluate(value));
    isReached = isReached & value.isAtLeast(rangeOf(axis).low) &
                Expr::node(ExprKind::Lt, {value, rangeOf(axis).high});
  }
  for (Operation &op : llvm::drop_end(*scatter.getBody()))
    if (Operation *copy = b.clone(op, copies); shifts)
      guardLoads(copy);
  auto put = cast<PutOp>(scatter.getBody()->back());
  Value term = copies.lookupOrDefault(put.getValue());
  if (put.getCondition())
    term = b.onlyIf(copies.lookupOrDefault(put.getCondition()), term);
  return isReached ? b.onlyIf(b.test(isReached), term) : term;
}

/// Emits the `for` over the target. It also writes elements that the scatter never reached, whose
/// indices nothing has checked, so the write may need `else skip`.
void Inverter::run() {
  Ranges ranges;
  for (auto [subscript, axis] : llvm::zip(subscripts, solved))
    if (axis)
      ranges.push_back(
          {subscript.index.getValue() ? rangeOf(axis) : AxisRange::upTo(subscript.extent),
           axis.getLoc()});
  Element old = Element::of(scatter);
  auto emit = [&](ValueRange own) {
    IRMapping copies;
    Subscripts target = subscripts;
    Exprs positions;
    bool isGuarded = false;
    for (auto [subscript, axis] : llvm::zip(target, solved)) {
      if (axis && subscript.index.getValue())
        copies.map(axis, own.front());
      subscript.index = positions.emplace_back(axis ? Expr(own.front()) : subscript.index);
      own = own.drop_front(axis ? 1 : 0);
      bool isConstantInside = constantOf(subscript.index.isAtLeast(0) &
                                         (subscript.extent - 1).isAtLeast(subscript.index)) == 1;
      bool isTempAtAxis = old.tensor.getDefiningOp() && subscript.index.getValue() &&
                          !old.isGuarded && !old.condition;
      isGuarded |= !subscript.spans() && !isConstantInside && !isTempAtAxis;
    }
    Value total = b.sum(rangesOf(summed), elementTypeOf(old.tensor), [&](ValueRange axes) {
      copies.map(summed, axes);
      return emitTerm(copies, positions);
    });
    b.accumulate(total, {old.tensor, indicesOf(target), {}, isGuarded});
  };
  if (ranges.empty())
    b.inStatement([&] { emit({}); });
  else
    b.forEach(ranges, emit);
  scatter.erase();
}

/// The last axis is the one that is vectorized. It should be the first one in the last subscript,
/// which for `%z * %stride + %j` runs along the image, and not along the window.
static void orderAxes(ScatterOp scatter) {
  Subscripts subscripts = Element::of(scatter).getSubscripts();
  Values axes(axesOf(scatter));
  Value *dense = llvm::find_if(axes, [&](Value axis) {
    return !subscripts.empty() && llvm::is_contained(subscripts.back().index.getLeaves(), axis);
  });
  if (dense == axes.end() || dense == &axes.back())
    return;
  std::rotate(dense, dense + 1, axes.end());
  SourceBuilder b(scatter);
  b.scatter(scatter.getTarget(), rangesOf(axes), [&](ValueRange own) {
    IRMapping copies;
    copies.map(axes, own);
    for (Operation &op : *scatter.getBody())
      b.clone(op, copies);
  });
  scatter.erase();
}

void invert(ScatterOp scatter) {
  if (axesOf(scatter).empty() && !isa<DefOp>(scatter->getParentOp()))
    return;
  if (Inverter inverter(scatter); inverter.plan())
    inverter.run();
  else
    orderAxes(scatter);
}

// Some scatters write only their own row, and stay in the `for` only because other scatters share
// the tensor. Summing such a scatter first gives a contraction for each row, which can be tiled.
void sumBeforeAdding(ScatterOp scatter) {
  bool isOwn = llvm::all_of(scopesAround(scatter, scatter.getTarget()), [&](Operation *scope) {
    return isa<ForOp>(scope) && separatesIterations(scope, scatter.getOperation());
  });
  if (Inverter inverter(scatter);
      !axesOf(scatter).empty() && inverter.plan() && (isOwn || !inverter.keepsAnAxis()))
    inverter.run();
  else
    orderAxes(scatter);
}

} // namespace opsmith::gradients
