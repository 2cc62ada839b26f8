// Runs statements that pass on temps one tile at a time, so that each temp stays in the cache.
//
//   %t = scratch [%h, %w]                      loop parallel(%block) cost ... {
//   loop (%i, %j) { set %t[%i, %j] }             %t = scratch [%size + 2, %w]
//   loop (%i, %j) {                        =>    loop (%i in %block and 2 more, %j) { set %t[...] }
//     get %t[%i, %j] ... get %t[%i + 2, %j]      loop (%i in %block, %j) { get %t[...] ... }
//
// The last statement of such a *pipeline* is cut into tiles. Each earlier one is a *producer*,
// which computes the *window* of its temps that the tile needs. Neighbouring windows of a stencil
// overlap by a *halo*, which is computed twice. The same serves a linear layer and its loss, whose
// rows pass through a temp with no halo.
//
// A producer joins only if it moves along with each axis of the last statement, or with each but
// the last. Any other would be computed again and again.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Blocks.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/Pipelines.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FUSETILES
#include "compiler/Passes.h.inc"

/// How many elements of temps a tile may have. A stencil's fit in the L2 cache, beside the rows
/// that it reads and writes. A contraction's tile is larger, since each tile copies the other
/// factor again.
constexpr int64_t stencilElements = 1 << 16, contractedElements = 1 << 18;
/// A tile is at least this many times as long as its halo.
constexpr int64_t lengthPerHalo = 8;
/// A row is cut only if it is longer than this, since long rows stream best.
constexpr int64_t longestRow = 8192;

namespace {

class TileFuser {
public:
  explicit TileFuser(const Pipeline &pipeline)
      : pipeline(pipeline), last(pipeline.stages.back().root), b(last) {}
  void run();

private:
  void emitTile(ValueRange taskAxes);
  AxisRange windowOf(const AxisWindow &window, Expr &length) const;
  void emitStage(const PipelineStage &stage, ValueRange others);
  void chooseSizes(LoopOp tasks);
  void forbidAliases();

  const Pipeline &pipeline;
  LoopOp last;
  IndexBuilder b;
  SmallVector<Cut, 4> cuts;
  SmallVector<AxisRange, 4> tile;

  /// The part of a temp that a tile needs: where it starts along each dimension, and its scratch.
  struct Part {
    Exprs starts;
    Value scratch;
  };
  DenseMap<Value, Part> parts;
};

} // namespace

void TileFuser::run() {
  remark(last, "fusion",
         "it runs in tiles, each of which first computes its own part of the temps");
  forbidAliases();
  Axes axes;
  for (Value axis : pipeline.cutAxes)
    axes.push_back(cuts.emplace_back(b, axis).blocksAxis());
  for (const Cut &cut : cuts)
    if (cut.isPack())
      axes.push_back(cut.othersAxis());
  LoopOp tasks = buildLoop(b, axes, [&](ValueRange own) { emitTile(own); });
  markAsTasks(tasks);
  chooseSizes(tasks);
  estimateCost(tasks);
  for (const PipelineStage &stage : pipeline.stages)
    stage.root->erase();
  for (Value temp : llvm::make_first_range(parts))
    temp.getDefiningOp()->erase();
}

/// Keeps a caller from passing a producer's input as an output of the last statement. The producer
/// now reads that input after earlier tiles have written the output.
void TileFuser::forbidAliases() {
  for (const PipelineStage &stage : llvm::drop_end(pipeline.stages))
    for (ViewAccess read : accessesIn(stage.root))
      if (auto input = Value(read.getView()).getDefiningOp<ViewOp>())
        for (ViewAccess write : accessesIn(last))
          if (ParameterAttr output = write.getView().getParameter(); output && write.writes())
            input.setAliases(input.getAliases() &
                             ~(uint64_t{1} << write.getView().getDef().getParameterNumber(output)));
}

/// Returns the window's range for the tile at hand, and sets the length that its scratch needs.
AxisRange TileFuser::windowOf(const AxisWindow &window, Expr &length) const {
  const AxisRange &own = tile[window.cut];
  if (window.isTile) {
    length = own.getExtent();
    return own;
  }
  Expr before = window.before, after = window.after;
  length =
      ((Expr(cuts[window.cut].size) - 1) * window.scale + after - before + 1).min(window.extent);
  Expr first = (own.low * window.scale + before).max(0);
  Expr end = ((own.high - 1) * window.scale + after + 1).min(window.extent);
  return {first, first + (end - first).min(length)};
}

void TileFuser::emitTile(ValueRange taskAxes) {
  for (auto [cut, block] : llvm::zip(cuts, taskAxes))
    tile.push_back(cut.rangeOfBlock(block));
  for (const PipelineStage &stage : pipeline.stages)
    for (const auto &[temp, axes] : stage.temps) {
      Part &part = parts[temp];
      Exprs dims = View(temp).getDims();
      for (auto [dim, axis] : llvm::zip(dims, axes)) {
        const AxisWindow *window = stage.findWindow(axis);
        part.starts.push_back(window ? windowOf(*window, dim).low : Expr());
      }
      part.scratch = createScratch(b, View(temp).getName(), View(temp).getElementType(), dims);
    }
  for (const PipelineStage &stage : pipeline.stages)
    emitStage(stage, taskAxes.drop_front(cuts.size()));
}

void TileFuser::emitStage(const PipelineStage &stage, ValueRange others) {
  LoopOp root = stage.root;
  Axes axes = axesLike(root.getAxes());
  Expr length, hasWork;
  for (auto [axis, own] : llvm::zip(axes, root.getAxes())) {
    if (const AxisWindow *window = stage.findWindow(own))
      axis.range = windowOf(*window, length);
    hasWork = hasWork & axis.range.isNonEmpty();
  }
  LoopOp copy = copyIntoLoop(b, axes, root.getAxes(), *root.getBody());
  for (ViewAccess access : accessesIn(copy))
    if (auto part = parts.find(access.getView()); part != parts.end()) {
      Exprs indices = access.getIndices();
      for (auto [index, start] : llvm::zip(indices, part->second.starts))
        index = start ? index - start : index;
      access.getOp()->setOperand(0, part->second.scratch);
      access.setIndices(indices);
    }
  for (auto [number, cut] : llvm::enumerate(cuts)) {
    if (!cut.isPack())
      continue;
    for (auto [axis, own] : llvm::zip(copy.getAxes(), root.getAxes()))
      if (const AxisWindow *window = stage.findWindow(own); window && window->cut == number)
        pairSubscripts(copy, others.front(), axis);
    others = others.drop_front();
  }
  // If a producer has no work, its indices were never checked, so it must not run.
  Value runs = valueOf(b, hasWork);
  if (root != last)
    b.when(joinMasks(b, runs, stage.condition), [&] { moveHere(b, copy); });
}

/// Sizes the tile from its last axis to its first. Each axis gets as much as the cache still has
/// room for.
void TileFuser::chooseSizes(LoopOp tasks) {
  Expr each = 0;
  Exprs halos(cuts.size(), 0);
  for (const PipelineStage &stage : pipeline.stages) {
    for (const AxisWindow &window : llvm::make_second_range(stage.windows))
      if (!window.isTile)
        halos[window.cut] = halos[window.cut].max(window.after - window.before);
    for (const auto &[temp, axes] : stage.temps) {
      Expr elements = 1;
      Exprs dims = View(temp).getDims();
      for (auto [dim, axis] : llvm::zip(dims, axes))
        elements = elements *
                   (stage.findWindow(axis) ? Expr(stage.findWindow(axis)->scale) : extentOf(dim));
      each = each + elements;
    }
  }
  bool contracts = !contractionsIn(tasks).empty();
  Expr rowsWanted = contracts ? leastRowsFor(tasks) : 1;
  for (auto [cut, halo] : llvm::zip(llvm::reverse(cuts), llvm::reverse(halos))) {
    bool isRow = cuts.size() > 1 && cut.axis == last.getAxes().back();
    each = each.max(1);
    Expr most = isRow ? Expr(longestRow)
                      : Expr(contracts ? contractedElements : stencilElements).floorDiv(each);
    if (!isRow)
      most = most.max(std::exchange(rowsWanted, 1).min(Expr(mostBlockElements).floorDiv(each)));
    each =
        each * cut.setSize(tasks, most.max(halo * lengthPerHalo), contracts ? int{TILE_ROWS} : 1);
  }
}

namespace {

struct FuseTilesPass : impl::FuseTilesBase<FuseTilesPass> {
  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      while (std::optional<Pipeline> pipeline = findLastPipeline(def))
        TileFuser(*pipeline).run();
  }
};

} // namespace
} // namespace opsmith
