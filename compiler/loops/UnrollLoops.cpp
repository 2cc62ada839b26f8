// Replaces small constant axes by straight code, so that a long axis is the innermost, and vectors
// run along it.
//
//   loop parallel(%i < %n, %c < 3) {              loop parallel(%i < %n) {
//     %s = loop reduce(%p < 3) {                    %r = get %x[%i, 0] ...
//       yield %m[%c, %p] * %x[%i, %p] }      =>     set %y[%i, 0], %m[0, 0] * %r + ...
//     set %y[%i, %c], %s                            set %y[%i, 1], %m[1, 0] * %r + ...
//
// The copies of a parallel axis are *jammed*: a loop in the body stays one loop, which does the
// work of all copies, so that they share what does not depend on the axis.
//
// Three kinds of axis are left alone. One is dense, and long enough for a vector. Another only
// pairs elements, as `c` does in `y[i, c] = 2 * x[i, c]`, so the planner can merge it with its
// neighbour. The third belongs to a contraction that tiles serve better.
//
// SmallScratch.cpp then turns the small temps into values.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Jamming.h"
#include "compiler/loops/SmallScratch.h"
#include "compiler/loops/Unrolling.h"
#include "dialects/source/ScalarFunctions.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_UNROLLLOOPS
#include "compiler/Passes.h.inc"

/// The most copies of a body. A parallel loop gets `mostAlongParallel` along each axis of a root,
/// and `mostParallel` in all. A reduction or a sequential loop gets `mostInOrder`, or `mostMasked`
/// if its reads have masks, which take much longer to compile.
constexpr int64_t mostAlongParallel = 4, mostParallel = 16, mostInOrder = 32, mostMasked = 9;
/// The most that a root may come to, in the units of `costOf`.
constexpr int64_t mostCost = 1200;

static std::optional<int64_t> tripsOf(Value axis) {
  AxisRange range = rangeOf(axis);
  std::optional<int64_t> low = constantOf(range.low), high = constantOf(range.high);
  if (!low || !high || *low < -INT32_MAX || *low > INT32_MAX || *high > *low + mostInOrder)
    return std::nullopt;
  return std::max(*high, *low) - *low;
}

static int64_t totalCostOf(Operation *op) {
  int64_t cost = 0;
  op->walk(
      [&](Operation *each) { cost += isa<ExprOp, ConstantOp, YieldOp>(each) ? 0 : costOf(each); });
  return cost;
}

/// Whether a tensor whose rows are long enough for a vector is read or written along this axis, and
/// has another row in each iteration of some other loop.
static bool isDenseAndLong(Value axis, Operation *loop) {
  Variables variables(rootOf(loop));
  return tripsOf(axis) >= shortestDenseRow &&
         llvm::any_of(accessesIn(loop), [&](ViewAccess access) {
           Subscripts subscripts = access.getSubscripts();
           auto moves = [&](const Subscript &each) {
             return each.index.hasLeaf([&](Value leaf) {
               return variables.contains(leaf) && !llvm::is_contained(axesOf(loop), leaf);
             }) || (!constantOf(each.extent) && variables.occurIn(each.index));
           };
           return !subscripts.empty() && subscripts.back().index == Expr(axis) &&
                  llvm::any_of(llvm::drop_end(subscripts), moves);
         });
}

/// Whether the axis is a subscript by itself wherever it is used, and each access that moves along
/// another axis moves along it too, as in `y[i, c] = x[i, c] * gain[c]`.
static bool onlyPairsElements(Value axis, LoopOp loop) {
  Variables variables(loop);
  return llvm::all_of(axis.getUsers(), ViewAccess::isOne) &&
         llvm::all_of(accessesIn(loop), [&](ViewAccess access) {
           Subscripts subscripts = access.getSubscripts();
           auto isIt = [&](const Subscript &each) { return each.index == Expr(axis); };
           auto movesOtherwise = [&](const Subscript &each) {
             return !isIt(each) && variables.occurIn(each.index);
           };
           return llvm::all_of(subscripts,
                               [&](const Subscript &each) {
                                 return !movesOtherwise(each) || each.spans();
                               }) &&
                  (llvm::any_of(subscripts, isIt) || llvm::none_of(subscripts, movesOtherwise));
         });
}

/// Whether a contraction has too few rows, columns or terms to be worth tiling.
static bool isTooSmallToTile(ContractOp contract) {
  std::optional<AxisGroups> groups = groupAxes(contract);
  auto areFew = [](ValueRange axes) {
    return constantOf(countIterations(axes)).value_or(INT64_MAX) <= mostAlongParallel;
  };
  return !groups || areFew(groups->rows) || areFew(groups->columns) || areFew(axesOf(contract));
}

static bool mayUnroll(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op);
  if (!loop)
    return isTooSmallToTile(cast<ContractOp>(op)) && constantOf(countIterations(axesOf(op)));
  auto stays = [](Operation *inner) { return isa<UpdateOp, ContractOp, FailIfOp>(inner); };
  return llvm::none_of(collect<Operation *>(loop), stays) &&
         loop.getBody()->getOps<RepeatIfOp>().empty() &&
         (loop.isParallel() || rootOf(loop) != loop) && llvm::all_equal(loop.getKinds());
}

/// The axes to unroll, within the limits. Of a sequential loop, those are the last ones.
static Values chooseAxes(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op);
  bool isParallel = loop && loop.isParallel(), isRoot = rootOf(op) == op;
  bool hasMasks = llvm::any_of(accessesIn(op), [&](ViewAccess access) {
    return !access.writes() && llvm::any_of(access.getSubscripts(), [&](const Subscript &each) {
      return Variables(op).occurIn(each.index) && !constantOf(each.extent) &&
             (access.getMask() || !Variables(rootOf(op)).linearize(each.index));
    });
  });
  int64_t own = totalCostOf(op), others = totalCostOf(rootOf(op)) - own;
  int64_t most = std::min(isParallel ? mostParallel
                          : hasMasks ? mostMasked
                                     : mostInOrder,
                          (mostCost - others) / own);
  Values chosen;
  int64_t copies = 1;
  for (Value axis : llvm::reverse(axesOf(op))) {
    std::optional<int64_t> trips = tripsOf(axis);
    bool fits = trips && copies * *trips <= most && !isDenseAndLong(axis, op);
    if (fits && isRoot)
      fits = *trips >= 1 && *trips <= mostAlongParallel && !onlyPairsElements(axis, loop);
    if (fits) {
      chosen.insert(chosen.begin(), axis);
      copies *= *trips;
    } else if (!isParallel && (trips || !loop || !loop.isReduction())) {
      // A window is unrolled whole or not at all, since lockstep code runs a loop at little cost.
      return loop && !loop.isReduction() ? chosen : Values();
    }
  }
  return isRoot && chosen.size() == axesOf(op).size() ? Values() : chosen;
}

/// The values of the axes at each of their points, in row-major order.
static SmallVector<IRMapping, 0> pointsOf(IndexBuilder &b, ValueRange axes) {
  SmallVector<IRMapping, 0> points(1);
  for (Value axis : axes) {
    int64_t first = constantOf(rangeOf(axis).low).value_or(0), count = tripsOf(axis).value_or(0);
    Values numbers =
        llvm::map_to_vector(llvm::seq(count), [&](int64_t i) { return valueOf(b, first + i); });
    for (const IRMapping &point : std::exchange(points, {}))
      for (Value number : numbers)
        points.emplace_back(point).map(axis, number);
  }
  return points;
}

/// Emits the iterations at these points one after another, and returns what is carried on from the
/// last. For a reduction, that is the combination of their terms with `state`.
static Values emitInOrder(IndexBuilder &b, Operation *op, MutableArrayRef<IRMapping> points,
                          Values state) {
  auto loop = dyn_cast<LoopOp>(op);
  auto run = [&](Block &block, IRMapping &copies) {
    copyBody(b, block, copies);
    return llvm::map_to_vector(block.mightHaveTerminator() && isa<YieldOp>(block.back())
                                   ? ValueRange(block.back().getOperands())
                                   : ValueRange(),
                               [&](Value value) { return copies.lookupOrDefault(value); });
  };
  for (IRMapping &copies : points) {
    if (loop && !loop.isReduction())
      copies.map(loop.getCarried(), state);
    Values yielded = run(op->getRegion(0).front(), copies);
    if (!loop) {
      for (Value &factor : yielded)
        factor = castIfNeeded(b, factor, state[0].getType());
      state[0] = AddOp::create(b, state[0], MulOp::create(b, yielded[0], yielded[1]));
    } else if (loop.isReduction() && !state.empty()) {
      state.append(yielded);
      copies.map(loop.getCombine().getArguments(), state);
      state = run(loop.getCombine().front(), copies);
    } else {
      state = yielded;
    }
  }
  return state;
}

static void unroll(Operation *op, ValueRange unrolled) {
  IndexBuilder b(op);
  auto loop = dyn_cast<LoopOp>(op);
  Values kept = llvm::filter_to_vector(
      axesOf(op), [&](Value axis) { return !llvm::is_contained(unrolled, axis); });
  Values inits = loop ? Values(loop.getInits())
                      : Values{emitIdentity(b, Combiner::Add, op->getResult(0).getType())};
  auto emitBody = [&](ValueRange own, ValueRange state) {
    SmallVector<IRMapping, 0> points = pointsOf(b, unrolled);
    for (IRMapping &point : points)
      point.map(kept, own);
    if (!loop || !loop.isParallel())
      return emitInOrder(b, op, points, Values(state));
    jam(b, *loop.getBody(), points);
    return Values();
  };
  // An empty axis empties the whole loop. The other axes must go too, since they may be very long.
  if (kept.empty() || llvm::any_of(unrolled, [](Value axis) { return tripsOf(axis) == 0; })) {
    op->replaceAllUsesWith(emitBody({}, inits));
  } else {
    LoopOp rest = buildLoop(b, axesLike(kept), inits, emitBody);
    IRMapping none;
    loop.getCombine().cloneInto(&rest.getCombine(), none);
    op->replaceAllUsesWith(rest);
  }
  op->erase();
}

/// Folds what unrolling has made constant in subscripts and guards.
static void foldIndices(Operation *scope) {
  for (Operation *op : collect<Operation *>(scope)) {
    IndexBuilder b(op);
    if (auto guard = dyn_cast<WithinOp>(op)) {
      Expr value(guard.getValue());
      Expr holds = value.isAtLeast(Expr(guard.getLow())) & Expr(guard.getHigh()).isAtLeast(value);
      if (std::optional<int64_t> truth = constantOf(holds))
        guard.replaceAllUsesWith(Value(b.boolean(*truth)));
    } else if (auto both = dyn_cast<arith::AndIOp>(op); both && both.getType().isInteger(1)) {
      if (matchPattern(both.getLhs(), m_One()) || matchPattern(both.getRhs(), m_One()))
        both.replaceAllUsesWith(matchPattern(both.getLhs(), m_One()) ? both.getRhs()
                                                                     : both.getLhs());
    } else if (ViewAccess::isOne(op)) {
      ViewAccess access(op);
      access.setIndices(llvm::map_to_vector<4>(access.getIndices(), foldConstants));
      if (auto read = dyn_cast<GetOp>(op);
          read && read.getMask() && matchPattern(read.getMask(), m_One()))
        read.getMaskMutable().clear();
    }
  }
}

/// Unrolls one loop, and returns whether there was one. Inner loops go first, so that the limits
/// count what they come to. But one whose range depends on an outer axis has to wait for that.
static bool unrollOne(LoopOp root) {
  for (Operation *op : collect<Operation *>(root))
    if (Values axes = isLoop(op) && mayUnroll(op) ? chooseAxes(op) : Values(); !axes.empty()) {
      remark(op, "unrolling",
             "a small constant axis is written out, so that vectors run along a long one");
      unroll(op, axes);
      return true;
    }
  return false;
}

static void unrollLoops(DefOp def) {
  // Unrolling replaces a root, so each is looked up by its number.
  for (size_t number : llvm::seq(rootsIn(def).size())) {
    if (!collect<FailIfOp>(rootsIn(def)[number]).empty())
      continue;
    bool hasChanged = false;
    for (; unrollOne(rootsIn(def)[number]); hasChanged = true)
      foldIndices(rootsIn(def)[number]);
    LoopOp root = rootsIn(def)[number];
    if (hasChanged || llvm::any_of(collect<ScratchOp>(root), isSmallScratch)) {
      foldIndices(root);
      replaceSmallScratch(root);
      eraseUnused(root);
    }
  }
  replaceTables(def);
}

namespace {

struct UnrollLoopsPass : impl::UnrollLoopsBase<UnrollLoopsPass> {
  void runOnOperation() override { llvm::for_each(getOperation().getOps<DefOp>(), unrollLoops); }
};

} // namespace
} // namespace opsmith
