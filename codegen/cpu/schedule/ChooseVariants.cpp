// Plans which clones of each innermost nest get vector code. A variant is a step for each cursor
// along the last axis.
//
// The runtime makes the output's fastest axis the last, so these cover the common calls:
//   - every operand is row-major, and any stride parameter is 1;
//   - the same, but one operand that may broadcast does, or one that may be reversed is;
//   - the same, but a whole row has the same loaded indices;
//   - the same, but the stride parameters are 2, 3 or 4;
//   - every operand is dense along an axis that no index depends on, as in a channels-last image;
//   - nothing is read, and the output's elements are 2, 3 or 4 apart, as one channel's are.
// Any other call runs the general nest. So does an ordered nest whose iterations may depend on each
// other in a way that a row cannot test: see Dependences.h.
//
// An outermost nest around reductions or scans gets variants too, for
// `opsmith-vectorize-outer-loops`. One around windows does not, since it is faster in lockstep.
#include "codegen/common/Folds.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/schedule/OuterLoopChunks.h"
#include "codegen/cpu/schedule/Variants.h"
#include "codegen/cpu/vector/Dependences.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_CHOOSEVARIANTS
#include "codegen/cpu/Passes.h.inc"

/// Each variant costs compile time and code, so an op with many operands gets only the first few.
constexpr size_t mostVariants = 5;
/// A statement that reduces becomes several nests, so each gets fewer. The outer nest gets one
/// more, unless it is a contraction, whose tiles already serve every layout.
constexpr size_t mostVariantsInReduction = 2;

/// The cursors by which the body loads what it then uses as an index.
static SmallVector<unsigned> cursorsOfIndices(NestOp nest) {
  SmallVector<Value> offsets;
  for (ReadOp read : nest.getBody()->getOps<ReadOp>())
    offsets.push_back(read.getOffset());
  for (WriteOp write : nest.getBody()->getOps<WriteOp>())
    offsets.push_back(write.getOffset());
  SmallVector<unsigned> cursors;
  for (Value source : sourcesOf(nest, offsets))
    if (auto read = source.getDefiningOp<ReadOp>())
      if (auto cursor = dyn_cast<BlockArgument>(read.getOffset());
          cursor && cursor.getOwner() == nest.getBody())
        cursors.push_back(cursor.getArgNumber());
  return cursors;
}

/// Whether the runtime orders the nest's axes, so that any of them may be the last.
static bool isPlanned(NestOp nest) { return nest.hasPack() || !nest->getParentOfType<NestOp>(); }

static SmallVector<Variant> candidatesFor(NestOp nest) {
  SmallVector<Variant> candidates{rowMajor(nest, 1)};
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    if (nest.getCursor(cursor).getPace() == Pace::Broadcast)
      candidates.emplace_back(rowMajor(nest, 1))[cursor] = 0;
    else if (nest.getCursor(cursor).getPace() == Pace::Reversible)
      candidates.emplace_back(rowMajor(nest, 1))[cursor] = -nest.getCursor(cursor).getWidth();
  Variant &sharesIndices = candidates.emplace_back(rowMajor(nest, 1));
  for (unsigned cursor : cursorsOfIndices(nest))
    sharesIndices[cursor] = 0;
  candidates.push_back(rowMajor(nest, 2));
  if (isPlanned(nest) && !nest.isOrdered())
    if (std::optional<Variant> variant = alongUnindexedAxis(nest, nest.getSteps()))
      candidates.push_back(*variant);
  for (int64_t parameter = 3; parameter <= widestShuffle; ++parameter)
    candidates.push_back(rowMajor(nest, parameter));
  if (nest.getNumCursors() == 1 && nest.getBody()->getOps<ReadOp>().empty() &&
      !nest->getParentOfType<NestOp>())
    for (int64_t step = 2; step <= widestShuffle; ++step)
      candidates.push_back({step * nest.getCursor(0).getWidth()});
  return candidates;
}

/// "out 1, x 2, indices 0 2": each tensor's step in elements, and then those of tested indices.
static std::string describe(NestOp nest, ArrayRef<KnownStep> variant) {
  SmallVector<std::string> steps;
  std::string indices;
  for (auto [cursor, width, step] :
       llvm::zip(nest.getBody()->getArguments(), nest.getWidths(), variant)) {
    std::string shown = step ? " " + std::to_string(width ? *step / width : *step) : " any";
    if (width && !tensorOf(cursor).empty())
      steps.push_back(tensorOf(cursor).str() + shown);
    else
      indices += shown;
  }
  return llvm::join(steps, ", ") + (indices.empty() ? "" : ", indices" + indices);
}

/// Why no candidate suits an innermost nest, and on a second line what its author can do about it.
static std::string explainScalar(NestOp nest) {
  constexpr StringLiteral acrossRows =
      "\nvectors can run only across independent iterations around it, so pass many rows in one "
      "call, with the rows' axis innermost in memory, in the inputs and in the output. If the loop "
      "only adds up or compares, write it as a reduction";
  LaneAnalysis lanes(nest, rowMajor(nest, 1));
  for (Operation &op : *nest.getBody()) {
    if (isa<RefuseIfOp>(op))
      return "it checks data, and must stop at the first element that fails"
             "\ncheck fewer elements, or count the failures with a sum and check that";
    if (isa<RepeatIfOp>(op))
      return ("it is a 'while'" + acrossRows).str();
    auto write = dyn_cast<WriteOp>(op);
    if (!write || lanes.elementStep(write.getOffset(), write.getParts().getTypes()))
      continue;
    StringAttr tensor = findTag(write.getLoc(), Tag::Tensor);
    if (!tensor || lanes.isUniform(write.getOffset()))
      return ("each iteration needs a value from the one before" + acrossRows).str();
    return "it writes '" + tensor.str() +
           "' at places that are computed or far apart\nif each place can tell which element it "
           "gets, loop over the places and read at computed ones. Or move whole rows, so that the "
           "innermost loop runs along them";
  }
  return ("an iteration may read what an earlier one wrote" + acrossRows).str();
}

static void explain(NestOp nest, const CpuTarget &target) {
  SmallVector<VariantAttr> variants = nest.getVariantList();
  if (!isExplained(nest) || nest.getRole() == NestRole::Tile || !nest.isInnermost())
    return;
  if (variants.empty()) {
    std::string cause = explainScalar(nest);
    tag(nest, Tag::WhyScalar, cause);
    return remark(nest, "variants",
                  "none along a row, since " + StringRef(cause).split('\n').first);
  }
  auto all = llvm::map_range(
      variants, [&](VariantAttr each) { return "(" + describe(nest, each.getSteps()) + ")"; });
  remark(nest, "variants",
         "vectors of " + Twine(lanesFor(nest, target.vectorBytes)) +
             " if the steps along a row are " + llvm::join(all, " or ") + ", and else scalar");
}

static bool canVectorizeRows(NestOp nest, ArrayRef<KnownStep> steps) {
  LaneAnalysis lanes(nest, steps);
  bool keepsOrder = isPlanned(nest) ? nest.isOrdered() : nest.getOrdered().back();
  return lanes.canVectorize() && !readsBackThroughAlias(nest) &&
         (!keepsOrder || areTestable(nest, lanes, findConflicts(nest, lanes)));
}

/// Whether the nest is a sum whose terms are little more than a gather. Without a fast instruction
/// for that, vectors only add to its work.
static bool onlyGathers(NestOp nest, const CpuTarget &target) {
  constexpr int64_t fewOperations = 16;
  if (target.hasMasks || !takeOf(nest) || !nest.isInnermost() ||
      countOperations(nest) > fewOperations)
    return false;
  LaneAnalysis lanes(nest, rowMajor(nest, 1));
  return llvm::any_of(nest.getBody()->getOps<ReadOp>(), [&](ReadOp read) {
    return llvm::any_of(sourcesOf(nest, read.getOffset()), [&](Value source) {
      return source.getDefiningOp<ReadOp>() && !lanes.isUniform(source);
    });
  });
}

static size_t mostVariantsFor(NestOp nest) {
  if (!nest.isInnermost())
    return mostVariantsInReduction +
           llvm::none_of(nest.getBody()->getOps<FoldOp>(), std::mem_fn(&FoldOp::getHasTiles));
  return nest.getRole() == NestRole::Tile || takeOf(nest) ? mostVariantsInReduction : mostVariants;
}

static bool holdsWindows(NestOp nest) {
  SmallVector<FoldOp> folds = collect<FoldOp>(nest);
  return !folds.empty() && llvm::all_of(folds, [](FoldOp fold) {
    return nestOf(fold) && nestOf(fold).getWindowed();
  });
}

static void chooseVariants(NestOp nest, const CpuTarget &target) {
  if (nest.getRank() == 0 || nest.hasFewIterations() || nest.getLanes() || holdsWindows(nest))
    return;
  if (onlyGathers(nest, target))
    return tag(
        nest, Tag::WhyScalar,
        "its terms are read at loaded indices, and " + target.name +
            " gathers no faster than scalar code loads\nif several columns share the indices, "
            "pass them in one call, as the last dimension");
  size_t most = mostVariantsFor(nest);
  Builder builder(nest);
  llvm::SetVector<Attribute> variants;
  for (const Variant &steps : candidatesFor(nest))
    if (variants.size() < most &&
        (nest.isInnermost() ? canVectorizeRows(nest, steps) : canVectorizeOuterLoop(nest, steps)))
      variants.insert(builder.getAttr<VariantAttr>(steps));
  if (!variants.empty())
    nest.setVariantsAttr(builder.getArrayAttr(variants.getArrayRef()));
  explain(nest, target);
}

namespace {

struct ChooseVariantsPass : impl::ChooseVariantsBase<ChooseVariantsPass> {
  using ChooseVariantsBase::ChooseVariantsBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    getOperation().walk([&](NestOp nest) { chooseVariants(nest, *target); });
  }
};

} // namespace
} // namespace opsmith
