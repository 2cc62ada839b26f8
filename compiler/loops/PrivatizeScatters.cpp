// Lets threads share a long scatter into a small target, such as a histogram.
//
//   loop sequential(%i < %n) {            %copies = scratch [%blocks, 256]
//     update add %counts[%x[%i]], 1  =>   loop parallel(%block) cost ... {
//   }                                       loop (%k) { set %copies[%block, %k], 0 }
//                                           loop (%i in %block) { update add %copies[%block, ...] }
//                                         }
//                                         loop parallel(%k) { add the copies to %counts[%k] }
//
// The blocks depend on the shapes alone, so results do not depend on the thread count. Each copy
// takes only a part of the values, so a float32 element also keeps counting past 2^24.
//
// The scatter as it was remains for calls with few values for each element. One whose order matters
// is left alone, and so is one that a batch lets threads share already.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Blocks.h"
#include "compiler/loops/Scatters.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PRIVATIZESCATTERS
#include "compiler/Passes.h.inc"

/// A block has at least so many values, and so many for each element of its copy. Filling and
/// combining the copies then takes a few percent of the time.
constexpr int64_t leastValues = 1 << 15, leastPerElement = 32;
/// There are more than `usualBlocks` only to keep each within `mostValues`.
constexpr int64_t usualBlocks = 32, mostValues = 1 << 22;

static bool canPrivatize(UpdateOp update) {
  auto scatter = cast<LoopOp>(update->getParentOp());
  Subscripts subscripts = ViewAccess(update).getSubscripts();
  Variables variables(scatter);
  auto isLoaded = [&](const Subscript &each) { return variables.hasLoaded(each.index); };
  auto isPlain = [](const Subscript &each) {
    return each.role == Subscript::Plain && !each.extent.isPack();
  };
  // Threads can divide the `j` of `x[ids[i], j] += v[i, j]`, and then floats keep their order.
  if (isa<FloatType>(update.getValue().getType()) && !subscripts.empty() &&
      subscripts.back().spans())
    return false;
  return !scatter->getParentOfType<RunsOp>() && !scatter.getAxes().empty() &&
         canCut(scatter.getAxes()[0]) && collect<LoopOp>(scatter).size() == 1 &&
         canReduce(update, {}) && !isa<ComplexType>(update.getValue().getType()) &&
         llvm::any_of(subscripts, isLoaded) && llvm::all_of(subscripts, isPlain) &&
         llvm::none_of(llvm::drop_end(subscripts), std::mem_fn(&Subscript::spans)) &&
         subscripts.back().index != Expr(scatter.getAxes()[0]) &&
         llvm::none_of(accessesIn(scatter),
                       [](ViewAccess access) { return access.getView().isTabled(); });
}

namespace {

class Privatizer {
public:
  explicit Privatizer(UpdateOp update)
      : update(update), scatter(cast<LoopOp>(update->getParentOp())), b(scatter),
        target(update.getView()), type(update.getValue().getType()) {}
  void run();

private:
  LoopOp emitBlocks(Cut &cut);
  void emitScatter(const Cut &cut, Value block);
  void emitTotals(const Cut &cut);
  void forEachElement(function_ref<void(const Exprs &element)> visit);
  Value emitNeutral();
  static Exprs inCopy(Value block, Exprs element) {
    element.insert(element.begin(), Expr(block));
    return element;
  }

  UpdateOp update;
  LoopOp scatter;
  IndexBuilder b;
  View target;
  Type type;
  Value copies;
};

} // namespace

void Privatizer::run() {
  remarkOnVersion(scatter, "scatter",
                  "if it has many values for each element, threads fill copies of the target");
  Expr elements = 1, values = countIterations(scatter.getAxes());
  for (const Expr &dim : target.getDims())
    elements = elements * extentOf(dim);
  Expr affordable =
      values.floorDiv(leastPerElement).floorDiv(elements.max(1)).min(values.floorDiv(leastValues));
  Expr blocks = affordable.min(values.ceilDiv(mostValues).max(usualBlocks));
  b.when(
      valueOf(b, blocks.isAtLeast(2) & elements.isAtLeast(1) & areNonEmpty(scatter.getAxes())),
      [&] {
        tag(b, Tag::Choice, "scatter: threads fill copies of the target, which are then combined");
        Cut cut(b, scatter.getAxes()[0]);
        LoopOp tasks = emitBlocks(cut);
        emitTotals(cut);
        cut.setSize(tasks, cut.length.ceilDiv(blocks.max(1)));
        estimateCost(tasks);
      },
      [&] { moveHere(b, scatter); });
}

/// Emits the value that the copies start at. For a sum of floats that is -0, since an element that
/// gets no value must keep its bits, and adding +0 would turn -0 into +0.
Value Privatizer::emitNeutral() {
  if (update.getCombiner() == Combiner::Add && isa<FloatType>(type))
    return ConstantOp::create(b, type, b.getF64FloatAttr(-0.0));
  return emitIdentity(b, update.getCombiner(), type);
}

void Privatizer::forEachElement(function_ref<void(const Exprs &)> visit) {
  Axes axes;
  for (const Expr &dim : target.getDims())
    axes.push_back({AxisKind::Parallel, AxisRange::upTo(extentOf(dim)), b.getLoc()});
  buildLoop(b, axes, [&](ValueRange own) { visit(Exprs(own.begin(), own.end())); });
}

LoopOp Privatizer::emitBlocks(Cut &cut) {
  Exprs dims = target.getDims();
  dims.insert(dims.begin(), cut.blocksAxis().range.high);
  copies = createScratch(b, (target.getName() + " copies").str(), type, dims);
  LoopOp tasks = buildLoop(b, cut.blocksAxis(), [&](ValueRange block) {
    forEachElement([&](const Exprs &element) {
      createSet(b, copies, inCopy(block[0], element), emitNeutral());
    });
    emitScatter(cut, block[0]);
  });
  markAsTasks(tasks);
  return tasks;
}

/// Emits the scatter over one block, into that block's copy. If the axis that is cut runs over a
/// pack, the loop gets two axes for it: all the other dimensions, and then the block of the longest
/// one.
void Privatizer::emitScatter(const Cut &cut, Value block) {
  Axes axes = axesLike(scatter.getAxes());
  axes.insert(axes.begin() + cut.isPack(),
              {AxisKind::Sequential, cut.rangeOfBlock(block), b.getLoc()});
  if (cut.isPack())
    axes[0].kind = AxisKind::Sequential;
  else
    axes.erase(axes.begin() + 1);
  IRMapping values;
  LoopOp part = buildLoop(b, axes, [&](ValueRange own) {
    values.map(scatter.getAxes(), own.drop_front(cut.isPack()));
    copyBody(b, *scatter.getBody(), values);
  });
  auto own = cast<UpdateOp>(values.lookup(update.getOperation()));
  Exprs element = ViewAccess(own).getIndices();
  own.removeInitialAttr();
  own.getViewMutable().set(copies);
  ViewAccess(own).setIndices(inCopy(block, element));
  if (cut.isPack())
    pairSubscripts(part, part.getAxes()[0], part.getAxes()[1]);
}

void Privatizer::emitTotals(const Cut &cut) {
  forEachElement([&](const Exprs &element) {
    Axis blocks = cut.blocksAxis();
    blocks.kind = AxisKind::Reduce;
    Value neutral = emitNeutral();
    LoopOp total = buildReduction(b, blocks, update.getCombiner(), type, [&](ValueRange block) {
      return Values{createGet(b, copies, inCopy(block[0], element))};
    });
    total.getInitsMutable().assign(neutral);
    createSet(
        b, target, element,
        combine(b, update.getCombiner(), emitInitial(b, update, element), total.getResult(0)));
  });
}

namespace {

struct PrivatizeScattersPass : impl::PrivatizeScattersBase<PrivatizeScattersPass> {
  void runOnOperation() override {
    for (UpdateOp update : findUnscheduledScatters(getOperation()))
      if (canPrivatize(update))
        Privatizer(update).run();
  }
};

} // namespace
} // namespace opsmith
