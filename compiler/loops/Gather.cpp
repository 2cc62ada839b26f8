// Turns a scatter inside out, so that each element of its target has a thread to itself.
//
//   scatter add %y from 0                   nest [%n] (%t = 0 step [1], %to = ..) {
//       over (%i < %k, %j < %m) {             %sum = buffer;  write 0 to %sum
//     %v = load %x[%i, %j]            =>      for each (%i, %j) with %i + %j * %s == %t
//     put %v at [%i + %j * %s]                  add %x[%i, %j] into %sum
//   }                                         write %sum to %y[%to]
//
// Each subscript is an equation between its index and the element's:
//
// - An axis that is a whole subscript just takes the element's index.
// - A linear subscript is solved for its last two axes, or for the last if another has taken the
//   one before. Its other axes are known by then.
// - Any other is tested in each iteration, which costs the target's size times the ranges'.
//
// The loops nest in the scatter's own order, so values combine exactly as they do on the CPU.
#include "compiler/loops/Gather.h"
#include "compiler/entry/Entry.h"
#include "compiler/entry/ExprEmitter.h"
#include "compiler/loops/LinearEquation.h"
#include "compiler/nests/BodyLowering.h"
#include "dialects/analysis/SizeSolver.h"

using namespace mlir;

namespace opsmith {
namespace {

/// `coefficient(x) * x + coefficient(y) * y == residual`, where x may be missing.
struct SolvedSubscript {
  Subscript subscript;
  LinearForm form;
  std::optional<unsigned> x;
  unsigned y;
  ExprAttr residual;
  std::optional<LinearEquation> equation = {};
  Value yValue = {};
};

class GatherLowering : BodyLowering {
public:
  GatherLowering(const OpBuilder &at, const Statement &statement, const FrameLayout &layout,
                 Mode mode)
      : BodyLowering(at, statement, layout, mode), element(statement.getAccesses().back()) {}

  void plan();
  void checkLimits(Operation *prologueEnd);
  void emit();

private:
  bool trySolving(const Subscript &subscript, ExprAttr own);
  LinearEquation setUp(IndexBuilder &host, const SolvedSubscript &solved, Value isUsed);
  void loopFrom(unsigned axis);
  void combine();
  SolvedSubscript *solverOf(unsigned axis) {
    auto *found = llvm::find_if(
        solvedSubscripts, [&](const SolvedSubscript &s) { return s.x == axis || s.y == axis; });
    return found == solvedSubscripts.end() ? nullptr : found;
  }
  bool isLooped(unsigned axis) const { return !llvm::is_contained(elementAxes, axis); }
  ExprAttr operand(unsigned position) { return ExprAttr::operand(b.getContext(), position); }

  /// The target at `elementAxes`, which has an axis for each subscript.
  Access element;
  SmallVector<unsigned> elementAxes;
  SmallVector<SolvedSubscript, 2> solvedSubscripts;
  SmallVector<ExprAttr> tests;
  Element accumulator;
};

} // namespace

void GatherLowering::plan() {
  for (Subscript &subscript : element.subscripts) {
    if (!statement.spans(subscript) || !isLooped(subscript.index.getPosition()))
      subscript.index = operand(nests.addAxis(subscript.extent));
    elementAxes.push_back(subscript.index.getPosition());
  }
  for (auto [put, own] : llvm::zip(statement.getAccesses().back().subscripts, element.subscripts))
    if (put.index != own.index && !trySolving(put, own.index))
      tests.push_back(ExprAttr::node(ExprKind::Eq, {put.index, own.index}));
}

bool GatherLowering::trySolving(const Subscript &subscript, ExprAttr own) {
  std::optional<LinearForm> form = statement.linearize(subscript.index);
  if (!form || statement.mentionsLoaded(subscript.index))
    return false;
  auto unknowns = llvm::filter_to_vector(statement.getAxes(), [&](unsigned axis) {
    return isLooped(axis) && form->coefficients.contains(axis);
  });
  if (unknowns.empty() || solverOf(unknowns.back()))
    return false;
  SolvedSubscript solved{subscript, *form, {}, unknowns.pop_back_val(), own - form->constant};
  if (!unknowns.empty() && !solverOf(unknowns.back()))
    solved.x = unknowns.back();
  for (auto [axis, coefficient] : form->coefficients)
    if (axis != solved.x && axis != solved.y)
      solved.residual = solved.residual - operand(axis) * coefficient;
  solvedSubscripts.push_back(solved);
  return true;
}

LinearEquation GatherLowering::setUp(IndexBuilder &host, const SolvedSubscript &solved,
                                     Value isUsed) {
  auto termOf = [&](std::optional<unsigned> axis) -> LinearEquation::Term {
    if (!axis)
      return {host.index(0), host.index(1)};
    return {emitSize(host, statement.getDef(), solved.form.coefficients.lookup(*axis)),
            emitSize(host, statement.getDef(), statement.getExtent(*axis))};
  };
  LinearEquation::Term x = termOf(solved.x);
  return {host, isUsed, x, termOf(solved.y)};
}

/// Solving computes larger numbers than the subscripts themselves, and a pack's table has a size.
void GatherLowering::checkLimits(Operation *prologueEnd) {
  IndexBuilder host(prologueEnd);
  DefOp def = statement.getDef();
  SmallVector<Value> sizes(def.getBody()->getArguments());
  SmallVector<uint64_t> origins = traceSizes(def, *orderSizes(def));
  host.when(hasWork(host, statement) & iterates(host, statement), [&] {
    RangeEmitter math(host, sizes, &statement);
    math.startNotingReach();
    checkKernelLoops(
        host, statement,
        llvm::filter_to_vector(statement.getAxes(), [&](unsigned axis) { return isLooped(axis); }));
    for (const SolvedSubscript &solved : solvedSubscripts) {
      std::string subject = "on a GPU, inverting the index into dimension " +
                            def.describe(solved.subscript.extent) + " of '" +
                            element.tensor.getName().str() + "'";
      ExprAttr size = ExprAttr::node(ExprKind::Abs, {solved.subscript.index});
      math.bound(solved.subscript.extent + size + size);
      uint64_t blamed = 0;
      for (unsigned position : solved.subscript.index.getPositions())
        blamed |= statement.isAxis(position) ? 0 : origins[position];
      math.refuseOverflow(subject, blamed);
      auto [period, inverse] = setUp(host, solved, host.boolean(true)).getProduct();
      auto product = CheckedOp::create(host, CheckedKind::Mul, period, inverse);
      refuseIf(host, product.getOverflow(), Refusal::Overflow, subject + " overflows", {}, blamed);
      noteReach(host, product.getResult(), product.getResult());
    }
  });
}

void GatherLowering::emit() {
  Value isUsed = iterates(nests.before(), statement), zero = nests.before().index(0);
  for (SolvedSubscript &solved : solvedSubscripts)
    solved.equation = setUp(nests.before(), solved, isUsed);
  nests.nest(elementAxes, {}, [&] {
    Element target = nests.locate(nests.viewOf(element), element);
    Type type = accumulatorType();
    accumulator = {type, BufferOp::create(b, dtype_info[*dtypeOf(type)].dlpack.bits / 8), zero};
    Attribute initial = cast<ScatterOp>(statement.getOp()).getInitialAttr();
    write(initial ? ConstantOp::create(b, type, initial).getResult() : read(target), accumulator);
    b.when(isUsed, [&] { loopFrom(*statement.getAxes().begin()); });
    write(read(accumulator), target);
  });
}

void GatherLowering::loopFrom(unsigned axis) {
  if (axis == *statement.getAxes().end())
    return combine();
  if (!isLooped(axis))
    return loopFrom(axis + 1);
  SolvedSubscript *solved = solverOf(axis);
  if (!solved)
    return nests.nest(axis, axis, [&] { loopFrom(axis + 1); });

  Value zero = b.index(0), one = b.index(1);
  auto loopOverY = [&] {
    ExprAttr coefficient = solved->form.coefficients.lookup(solved->y);
    b.loop(zero,
           isNeverZero(statement.getDef(), coefficient) ? one : solved->equation->getRepeats(), one,
           [&](Index repeat) {
             nests.bind(axis, repeat + solved->yValue);
             loopFrom(axis + 1);
           });
  };
  if (solved->x && axis == solved->y)
    return loopOverY();
  LinearEquation::Solutions solutions =
      solved->equation->solve(b, nests.evaluate(solved->residual));
  b.loop(zero, solutions.count, one, [&](Index number) {
    solved->yValue = number * solutions.yStep + solutions.y;
    if (!solved->x)
      return loopOverY();
    nests.bind(axis, number * solutions.xStep + solutions.x);
    loopFrom(axis + 1);
  });
}

void GatherLowering::combine() {
  lowerBody();
  Value mask;
  for (ExprAttr test : tests) {
    Index index = nests.evaluate(test[0]), holds = index == nests.evaluate(test[1]);
    mask = mask ? holds & mask : holds;
  }
  accumulate({accumulator.type, accumulator.base, accumulator.offset, mask});
}

void formGather(const OpBuilder &at, const Statement &scatter, const FrameLayout &layout, Mode mode,
                Operation *prologueEnd) {
  mode.reference = false;
  GatherLowering lowering(at, scatter, layout, mode);
  lowering.plan();
  lowering.checkLimits(prologueEnd);
  lowering.emit();
}

} // namespace opsmith
