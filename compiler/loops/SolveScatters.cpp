// Turns a scatter inside out, so that each element of its target has a GPU thread to itself.
//
//   loop sequential(%i < %k, %j < %m) {       loop parallel(%t < %n) {
//     %v = get %x[%i, %j]                       %sum = loop over each (%i, %j) with
//     update add %y[%i + %j * %s], %v   =>          %i + %j * %s == %t, from (%own = 0) {
//   }                                             yield %own + get %x[%i, %j] }
//                                               set %y[%t], %sum
//
// Each subscript is an equation between its index and the element's:
//
// - An axis that is a whole subscript just takes the element's index.
// - A linear subscript is solved for its last two axes, or for the last if another has taken the
//   one before. Its other axes are known by then.
// - Any other is tested in each iteration, which costs the target's size times the ranges'.
//   `opsmith-bucket-scatters` has taken the scatters in which a computed subscript moves.
//
// The loops nest in the scatter's own order, so values combine in the order that the source gives.
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/KernelLimits.h"
#include "compiler/loops/LinearEquation.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/Scatters.h"
#include "dialects/analysis/SizeSolver.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SOLVESCATTERS
#include "compiler/Passes.h.inc"

namespace {

/// The equation of subscript `number`, as `coefficient(x) * x + coefficient(y) * y == residual`.
/// The axis x may be null.
struct SolvedSubscript {
  unsigned number;
  LinearForm form;
  Value x, y;
  std::optional<LinearEquation> equation = {};
  Value yValue = {};
};

class ScatterSolver {
public:
  explicit ScatterSolver(UpdateOp update)
      : update(update), scatter(cast<LoopOp>(update->getParentOp())),
        def(update->getParentOfType<DefOp>()), b(scatter),
        subscripts(ViewAccess(update).getSubscripts()) {}

  void run() {
    plan();
    emitInPrologue(scatter, [&](IndexBuilder &host, Bounds &bounds) {
      host.when(emitExpr(host, areNonEmpty(scatter.getAxes())), [&] { checkLimits(host, bounds); });
    });
    emit();
    scatter.erase();
  }

private:
  void plan();
  bool trySolving(unsigned number);
  LinearEquation setUp(IndexBuilder &host, const SolvedSubscript &solved, Value isUsed);
  void checkLimits(IndexBuilder &host, Bounds &bounds);
  void emit();
  Value loopFrom(ValueRange axes, Value sum);
  Value loopOverSolutions(SolvedSubscript &solved, ValueRange axes, Value sum);
  Value loopOverRepeats(const SolvedSubscript &solved, ValueRange axes, Value sum);
  Value emitUpdate(Value sum);

  SolvedSubscript *solverOf(Value axis) {
    auto *found = llvm::find_if(
        solvedSubscripts, [&](const SolvedSubscript &s) { return s.x == axis || s.y == axis; });
    return found == solvedSubscripts.end() ? nullptr : found;
  }
  bool isLooped(Value axis) const { return !llvm::is_contained(elementAxes, axis); }
  /// Gives the axis the value that lies so many steps past the start of its range.
  void advance(Value axis, Value steps) {
    Expr low = rangeOf(axis).low;
    copies.map(axis, low.isConstant(0) ? steps : valueOf(b, Expr(steps) + low));
  }

  UpdateOp update;
  LoopOp scatter;
  DefOp def;
  IndexBuilder b;
  Subscripts subscripts;
  Values elementAxes; ///< For each subscript, the axis of the scatter that it is, or null.
  SmallVector<SolvedSubscript, 2> solvedSubscripts;
  SmallVector<unsigned> testedSubscripts;
  Values element; ///< The index of the thread's element, for each subscript.
  IRMapping copies;
};

} // namespace

void ScatterSolver::plan() {
  for (const Subscript &subscript : subscripts) {
    Value axis = subscript.index.getValue();
    elementAxes.push_back(subscript.spans() && isLooped(axis) ? axis : Value());
  }
  for (unsigned number = 0; number < subscripts.size(); ++number)
    if (!elementAxes[number] && !trySolving(number))
      testedSubscripts.push_back(number);
}

bool ScatterSolver::trySolving(unsigned number) {
  Variables variables(scatter);
  std::optional<LinearForm> form = variables.linearize(subscripts[number].index);
  if (!form || variables.hasLoaded(subscripts[number].index))
    return false;
  Values unknowns = llvm::filter_to_vector(ValueRange(scatter.getAxes()), [&](Value axis) {
    return isLooped(axis) && form->coefficients.contains(axis);
  });
  if (unknowns.empty() || solverOf(unknowns.back()))
    return false;
  SolvedSubscript solved{number, *form, {}, unknowns.pop_back_val()};
  if (!unknowns.empty() && !solverOf(unknowns.back()))
    solved.x = unknowns.back();
  solvedSubscripts.push_back(solved);
  return true;
}

LinearEquation ScatterSolver::setUp(IndexBuilder &host, const SolvedSubscript &solved,
                                    Value isUsed) {
  auto termOf = [&](Value axis) -> LinearEquation::Term {
    if (!axis)
      return {host.index(0), host.index(1)};
    return {emitExpr(host, solved.form.coefficients.lookup(axis)),
            emitExpr(host, rangeOf(axis).getExtent())};
  };
  LinearEquation::Term x = termOf(solved.x);
  return {host, isUsed, x, termOf(solved.y)};
}

/// Refuses a call in which solving would overflow, or a thread would loop over a pack of too many
/// dimensions. It also reports the reach of the solver's numbers, which are larger than the
/// subscripts.
void ScatterSolver::checkLimits(IndexBuilder &host, Bounds &bounds) {
  checkThreadLoop(host, bounds,
                  llvm::filter_to_vector(ValueRange(scatter.getAxes()),
                                         [&](Value axis) { return isLooped(axis); }),
                  "a scatter can combine");
  SmallVector<uint64_t> origins = traceSizes(def, *orderSizes(def));
  bounds.observe = [&](const Bounds::Interval &each) { noteReach(host, each.low, each.high); };
  for (const SolvedSubscript &solved : solvedSubscripts) {
    const Subscript &subscript = subscripts[solved.number];
    std::string subject = "on a GPU, inverting the index into dimension " +
                          describe(def, subscript.extent) + " of '" +
                          View(update.getView()).getName().str() + "'";
    Expr size = Expr::node(ExprKind::Abs, subscript.index);
    bounds.bound(subscript.extent + size + size);
    uint64_t blamed = 0;
    for (Value leaf : subscript.index.getLeaves())
      blamed |= isAxis(leaf) ? 0 : origins[cast<BlockArgument>(leaf).getArgNumber()];
    bounds.refuseOverflow(subject, blamed);
    auto [period, inverse] = setUp(host, solved, host.boolean(true)).getProduct();
    auto product = CheckedOp::create(host, CheckedKind::Mul, period, inverse);
    refuseIf(host, product.getOverflow(), Refusal::Overflow, subject + " overflows", {}, blamed);
    noteReach(host, product.getResult(), product.getResult());
  }
}

void ScatterSolver::emit() {
  Index isUsed = emitExpr(b, areNonEmpty(scatter.getAxes()));
  for (SolvedSubscript &solved : solvedSubscripts)
    solved.equation = setUp(b, solved, isUsed);
  Value turns = isUsed.select(b.index(1), 0);
  Axes axes = llvm::map_to_vector<4>(subscripts, [&](const Subscript &subscript) {
    return Axis{AxisKind::Parallel, AxisRange::upTo(subscript.extent), b.getLoc()};
  });
  eraseUnused(buildLoop(b, axes, [&](ValueRange own) {
    element = own;
    Subscripts target = subscripts;
    for (auto [subscript, axis, index] : llvm::zip(target, elementAxes, own)) {
      subscript.index = Expr(index);
      if (axis)
        copies.map(axis, index);
    }
    // The outer loop runs once, or not at all if a range is empty. The other ranges may then be too
    // long to loop over.
    Value total =
        buildRunningTotal(b, Expr(turns), emitInitial(b, update, indicesOf(target)),
                          [&](Index, Value sum) { return loopFrom(scatter.getAxes(), sum); });
    createSet(b, update.getView(), indicesOf(target), total);
  }));
}

/// Emits the loops over the axes that are left, and returns the sum after them.
Value ScatterSolver::loopFrom(ValueRange axes, Value sum) {
  if (axes.empty())
    return emitUpdate(sum);
  Value axis = axes.front();
  if (!isLooped(axis))
    return loopFrom(axes.drop_front(), sum);
  if (SolvedSubscript *solved = solverOf(axis))
    return solved->x && axis == solved->y ? loopOverRepeats(*solved, axes, sum)
                                          : loopOverSolutions(*solved, axes, sum);
  return buildRunningTotal(b, rangeOf(axis).getExtent(), sum, [&](Index step, Value carried) {
    advance(axis, step);
    return loopFrom(axes.drop_front(), carried);
  });
}

Value ScatterSolver::loopOverSolutions(SolvedSubscript &solved, ValueRange axes, Value sum) {
  Expr residual = Expr(element[solved.number]) - solved.form.constant;
  for (const auto &[axis, coefficient] : solved.form.coefficients)
    if (axis != solved.x && axis != solved.y)
      residual = residual - remap(Expr(axis), copies) * coefficient;
    else if (Expr low = rangeOf(axis).low; !low.isConstant(0))
      residual = residual - low * coefficient;
  LinearEquation::Solutions solutions = solved.equation->solve(b, valueOf(b, residual));
  return buildRunningTotal(b, Expr(solutions.count), sum, [&](Index number, Value carried) {
    solved.yValue = number * solutions.yStep + solutions.y;
    if (!solved.x)
      return loopOverRepeats(solved, axes, carried);
    advance(solved.x, number * solutions.xStep + solutions.x);
    return loopFrom(axes.drop_front(), carried);
  });
}

/// If y's coefficient is 0 in a call, every value of y solves the equation.
Value ScatterSolver::loopOverRepeats(const SolvedSubscript &solved, ValueRange axes, Value sum) {
  if (isNeverZero(def, toSignature(def, solved.form.coefficients.lookup(solved.y)))) {
    advance(solved.y, solved.yValue);
    return loopFrom(axes.drop_front(), sum);
  }
  return buildRunningTotal(b, Expr(solved.equation->getRepeats()), sum,
                           [&](Index repeat, Value carried) {
                             advance(solved.y, repeat + solved.yValue);
                             return loopFrom(axes.drop_front(), carried);
                           });
}

Value ScatterSolver::emitUpdate(Value sum) {
  Value value = copySlice(b, update.getValue(), scatter, copies)[0];
  Value combined = combine(b, update.getCombiner(), sum, value);
  Value lands;
  for (Value condition : findConditions(update.getMask()))
    lands = joinMasks(b, copySlice(b, condition, scatter, copies)[0], lands);
  for (unsigned number : testedSubscripts) {
    Expr index = copyExpr(b, subscripts[number].index, scatter, copies);
    lands = joinMasks(b, b(valueOf(b, index)) == element[number], lands);
  }
  return lands ? SelectOp::create(b, lands, combined, sum) : combined;
}

namespace {

struct SolveScattersPass : impl::SolveScattersBase<SolveScattersPass> {
  void runOnOperation() override {
    for (UpdateOp update : findUnscheduledScatters(getOperation()))
      ScatterSolver(update).run();
  }
};

} // namespace
} // namespace opsmith
