// In causal attention, row `i` has the keys `j <= i`. For a block of rows, the *hull* of a range
// has the values that any row takes, and its *core* has those that all rows take:
//
//   j ->   0 1 2 3 4 5 6 7 8
//   i = 4  # # # # #              hull: 0 to 6      core: 0 to 4
//   i = 5  # # # # # +
//   i = 6  # # # # # + +          Nothing is computed beyond the hull.
//
// A small loop finds both before the block runs, so a range may have any form, and may be loaded.
//
// If the ragged axis is a column, the sums are computed over the hull into scratch, and each row
// then takes those that it needs. If it is the depth, they are computed over the core, and each row
// then adds the terms at its own *edges*, which are the `+` above. So a term outside a row's range
// never reaches its sum, even as `0 * NaN`.
#include "compiler/loops/RaggedRanges.h"
#include "codegen/common/Passes.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Hulls.h"
#include "compiler/loops/Masks.h"

using namespace mlir;

namespace opsmith {

namespace {

class Straightener {
public:
  Straightener(LoopOp block, ContractOp contract)
      : block(block), contract(contract), variables(block), b(block),
        axis(*llvm::find_if(around, [&](Value each) { return variables.isRagged(each); })),
        range(rangeOf(axis)), isDepth(llvm::is_contained(axesOf(contract), axis)) {}
  void run();

private:
  Value precompute(const AxisRange &rectangular);
  void maskUnchecked(Operation *copy, Value moving);
  Value addEdge(Value sum, const AxisRange &edge);

  LoopOp block;
  ContractOp contract;
  Variables variables;
  IndexBuilder b;
  Values around = axesAround(contract, block);
  Value axis;
  AxisRange range;
  bool isDepth;
};

} // namespace

/// Whether the sums can be computed before the op of the root's body that holds them.
static bool canPrecompute(ContractOp contract, LoopOp root) {
  Operation *holder = root.getBody()->findAncestorOpInBlock(*contract);
  return llvm::all_of(sliceOf(contract.getResult(), holder),
                      [&](Operation *op) {
                        return (op == contract || !isLoop(op)) && !isa<ScratchOp>(op);
                      }) &&
         llvm::none_of(collect<Operation *>(contract),
                       [&](Operation *op) { return op != contract && isLoop(op); }) &&
         llvm::all_of(sliceOf(contract.getResult(), holder), [&](Operation *op) {
           return llvm::none_of(accessesIn(op),
                                [&](ViewAccess read) { return mayWrite(holder, read.getView()); });
         });
}

SmallVector<ContractOp> findRaggedContractions(LoopOp root) {
  return llvm::filter_to_vector(contractionsIn(root, Ranges::ByRow), [&](ContractOp contract) {
    return !groupAxes(contract) && canPrecompute(contract, root);
  });
}

/// Emits the loop that finds the hull, or for a depth the core.
static AxisRange measure(IndexBuilder &b, LoopOp block, const AxisRange &range, bool isDepth) {
  Variables variables(block);
  Expr least = hullOf(range.low, variables).low, most = hullOf(range.high, variables).high;
  Values leaves = range.isNonEmpty().getLeaves();
  Dependence dependence(block, block.getAxes());
  Values rows = llvm::filter_to_vector(ValueRange(block.getAxes()), [&](Value row) {
    return dependence.of(leaves) & dependence.of(row);
  });
  Type word = b.getI64Type();
  auto asWord = [&](const Expr &index) -> Value {
    return CastOp::create(b, word, valueOf(b, index));
  };
  Values outermost{asWord(least), asWord(most)}, innermost{outermost[1], outermost[0]};
  LoopOp loop =
      buildLoop(b, axesLike(rows, AxisKind::Sequential), isDepth ? outermost : innermost,
                [&](ValueRange own, ValueRange ends) -> Values {
                  IRMapping copies;
                  copies.map(rows, own);
                  auto inCopy = [&](const Expr &expr) { return copyExpr(b, expr, block, copies); };
                  Value low = asWord(inCopy(range.low)), high = asWord(inCopy(range.high));
                  if (isDepth)
                    return {MaxOp::create(b, ends[0], low), MinOp::create(b, ends[1], high)};
                  // The ends of an empty range were never checked.
                  Value counts = valueOf(b, inCopy(range.isNonEmpty()));
                  return {SelectOp::create(b, counts, MinOp::create(b, ends[0], low), ends[0]),
                          SelectOp::create(b, counts, MaxOp::create(b, ends[1], high), ends[1])};
                });
  Expr low(Value(CastOp::create(b, b.getIndexType(), loop.getResult(0))));
  Expr high(Value(CastOp::create(b, b.getIndexType(), loop.getResult(1))));
  return {low, low + (high.max(low) - low).min(most.max(least) - least)};
}

/// Masks the reads of a loop that runs over the hull. The hull may hold values that no row has, and
/// rows whose range is empty, and no check has covered those. A subscript that is linear in the
/// ragged axis alone needs no mask, since each end of the hull was checked for some row.
void Straightener::maskUnchecked(Operation *copy, Value moving) {
  for (ViewAccess read : accessesIn(copy))
    for (const Subscript &subscript : read.getSubscripts()) {
      std::optional<LinearForm> form = variables.linearize(subscript.index);
      bool isChecked = form && !read.getMask() && llvm::all_of(form->coefficients, [&](auto &term) {
                         return term.first == moving;
                       });
      bool isRow = llvm::is_contained(block.getAxes(), subscript.index.getValue()) &&
                   rangeOf(subscript.index.getValue()).getExtent().hasLeaf([&](Value leaf) {
                     return leaf == subscript.extent.getValue();
                   });
      if (!isChecked && !isRow && !subscript.spans() && !subscript.extent.isPack())
        maskOutside(read, subscript);
    }
}

/// Emits a loop that leaves the row's sums over that range in scratch, and returns the read that
/// takes the contraction's place.
Value Straightener::precompute(const AxisRange &rectangular) {
  Operation *holder = block.getBody()->findAncestorOpInBlock(*contract);
  ValueRange columns =
      ValueRange(around).drop_front(block.getAxes().size()).drop_back(axesOf(contract).size());
  Axes axes = axesWithRange(columns, axis, rectangular, AxisKind::Parallel);
  auto elementAt = [&](ValueRange values) {
    return llvm::map_to_vector<4>(llvm::zip(values, axes), [](auto each) {
      return Expr(std::get<0>(each)) - std::get<1>(each).range.low;
    });
  };
  b.setInsertionPoint(holder);
  Value sums = createScratch(
      b, "ragged sums", contract.getType(),
      llvm::map_to_vector<4>(axes, [](const Axis &each) { return each.range.getExtent(); }));
  LoopOp filler = buildLoop(b, axes, [&](ValueRange own) {
    IRMapping copies;
    copies.map(columns, own);
    Axes summed = axesWithRange(axesOf(contract), axis, rectangular, AxisKind::Reduce);
    Value sum = buildContract(b, summed, contract.getType(), [&](ValueRange depth) {
      copies.map(axesOf(contract), depth);
      return copySlice(b, contract.getFactors(), holder, copies);
    });
    createSet(b, sums, elementAt(own), sum);
  });
  if (!isDepth)
    maskUnchecked(filler, filler.getAxes()[llvm::find(columns, axis) - columns.begin()]);
  b.setInsertionPoint(contract);
  return createGet(b, sums, elementAt(columns));
}

Value Straightener::addEdge(Value sum, const AxisRange &edge) {
  Axes axes = axesWithRange(axesOf(contract), axis, edge);
  Type type = contract.getType();
  LoopOp terms = buildReduction(b, axes, Combiner::Add, type, [&](ValueRange own) {
    IRMapping copies;
    copies.map(axesOf(contract), own);
    Values factors = copySlice(b, contract.getFactors(), contract, copies);
    for (Value &factor : factors)
      factor = castIfNeeded(b, factor, type);
    return Values{MulOp::create(b, factors[0], factors[1])};
  });
  return AddOp::create(b, sum, terms.getResult(0));
}

void Straightener::run() {
  AxisRange rectangular = measure(b, block, range, isDepth);
  Value sum = precompute(rectangular);
  if (isDepth && variables.occurIn(range.low))
    sum = addEdge(sum, {range.low, range.high.min(rectangular.low)});
  if (isDepth && variables.occurIn(range.high))
    sum = addEdge(sum, {rectangular.high, range.high});
  contract.replaceAllUsesWith(sum);
  contract.erase();
}

AxisRange measureHull(LoopOp block, Value axis) {
  IndexBuilder b(block);
  return measure(b, block, rangeOf(axis), /*isDepth=*/false);
}

void straightenRanges(LoopOp block) {
  for (ContractOp contract : findRaggedContractions(block))
    Straightener(block, contract).run();
  eraseUnused(block);
}

} // namespace opsmith
