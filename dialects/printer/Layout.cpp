// A value with one use, in its own block, is printed in that use. It gets a name instead if
//
// - its formula is long;
// - it reads a tensor that is written before that use; or
// - it reads memory, and the use is under a condition that the read does not have. In
//   `%x[%ids[%i]] if %c else 0`, both loads happen only where `%c` holds, which changes how the
//   index is checked.
#include "dialects/printer/Layout.h"
#include <unordered_map>

using namespace mlir;

namespace opsmith::printer {

/// The most ops in one formula, so that it fills about a line. A reduction's term may have more,
/// since a name in it would turn the reduction into its explicit form.
constexpr unsigned mostOpsInLine = 8, mostOpsInTerm = 24;

namespace {

/// Where an op is printed: in the line of `line`, and under `guards` conditions. If `condition` is
/// not null, it is the innermost of those.
struct Place {
  Operation *line;
  unsigned guards = 0;
  Value condition = {};
};

} // namespace

bool Layout::isOneLine(Block &block) const {
  return !block.empty() &&
         llvm::all_of(llvm::drop_end(block), [&](Operation &op) { return inlined.contains(&op); });
}

bool Layout::isFormula(ReduceOp reduce) const {
  bool hasBools =
      llvm::any_of(reduce.getResultTypes(), [](Type type) { return type.isInteger(1); });
  return reduce.getCombine().empty() && llvm::all_equal(reduce.getCombiners()) &&
         isOneLine(*reduce.getBody()) &&
         (!hasBools || (!reduce.isScan() && reduce.getNumResults() == 1));
}

static bool hasOnlyAxesAndSizes(ValueRange indices) {
  return llvm::all_of(indices, llvm::IsaPred<BlockArgument>);
}

/// Whether it is as short as a name, and means the same anywhere: `0.5`, or `%i > 0`.
static bool isRepeatable(Operation *op) {
  auto test = dyn_cast<TestOp>(op);
  return isa<ConstantOp>(op) ||
         (test && hasOnlyAxesAndSizes(test.getIndices()) &&
          test.getExpr().getOperands().size() == 2 && test.getExpr()[0].isIndex());
}

/// Whether it loads a float at bare axes, as `%x[%i, %j]` does. A condition does that no harm.
static bool isPlainLoad(Operation *op) {
  auto load = dyn_cast<LoadOp>(op);
  return load && !load.getCondition() && !load.isGuarded() &&
         hasOnlyAxesAndSizes(load.getIndices()) &&
         !(op->getParentOfType<DefOp>().getPossible(load.getType()) & ~dtypes::inexact) &&
         llvm::all_of(exprsOf(load.getSubscripts()), [](ExprAttr subscript) {
           return subscript.is(ExprKind::Operand) || subscript.is(ExprKind::Factors);
         });
}

/// A square, which is printed as `%x ** 2`, counts as one use.
static bool isUsedOnce(Operation *op) {
  return op->hasOneUse() ||
         (!op->use_empty() && llvm::all_equal(op->getUsers()) && isa<MulOp>(*op->user_begin()));
}

static Place placeOf(OpOperand &use, Place user) {
  Operation *op = use.getOwner();
  auto under = [&](Value condition) { return Place{user.line, user.guards + 1, condition}; };
  unsigned number = use.getOperandNumber();
  if (auto select = dyn_cast<SelectOp>(op); select && number > 0)
    return under(number == 1 ? select.getCondition() : Value());
  if (isa<AndOp, OrOp>(op) && number == 1 && use.get().getType().isInteger(1))
    return under(isa<AndOp>(op) ? op->getOperand(0) : Value());
  Value condition = TypeSwitch<Operation *, Value>(op)
                        .Case<LoadOp, StoreOp, PutOp>([](auto own) { return own.getCondition(); })
                        .Default(Value());
  return condition && number + 1 < op->getNumOperands() ? under(condition) : user;
}

/// Whether an op after `reader`, and before `line`, may write a tensor that `reader` loads.
static bool isOverwritten(Operation *reader, Operation *line) {
  auto checkLoad = [&](LoadOp load) {
    for (Operation *user : load.getTensor().getUsers()) {
      Operation *writer = reader->getBlock()->findAncestorOpInBlock(*user);
      if (writer && !isa<LoadOp>(user) && reader->isBeforeInBlock(writer) &&
          writer->isBeforeInBlock(line))
        return WalkResult::interrupt();
    }
    return WalkResult::advance();
  };
  return reader->walk(checkLoad).wasInterrupted();
}

/// Inlines the values that are short and used once. `sizes` counts the ops in the formula of each.
static void inlineShort(Block &block, Layout &layout, DenseMap<Operation *, unsigned> &sizes) {
  bool isTerm = isa<ReduceOp>(block.getParentOp());
  bool repeatsLoads = isa<ReduceOp, MapOp, ScatterOp>(block.getParentOp());
  for (Operation &op : block) {
    if (isRepeatable(&op)) {
      layout.inlined.insert(&op);
      continue;
    }
    auto reduce = dyn_cast<ReduceOp>(op);
    if (op.getNumResults() != 1 || isa<TempOp, IterateOp>(op) || op.use_empty() ||
        (reduce && !layout.isFormula(reduce)) || op.isUsedOutsideOfBlock(&block) ||
        !(isUsedOnce(&op) || (repeatsLoads && isPlainLoad(&op))))
      continue;
    unsigned size = 1;
    for (Value operand : (reduce ? reduce.getBody()->getTerminator() : &op)->getOperands())
      size += sizes.lookup(operand.getDefiningOp());
    Operation *user = *op.user_begin();
    bool endsLine =
        isa<StoreOp, PutOp>(user) || (isa<YieldOp>(user) && user->getNumOperands() == 1);
    if (!endsLine && size > (isTerm ? mostOpsInTerm : mostOpsInLine))
      continue;
    sizes[&op] = size;
    layout.inlined.insert(&op);
  }
}

/// Gives a line of its own to each inlined load or reduction that would mean something else at its
/// use: after a write of its tensor, or under another condition.
static void nameMovedReads(Block &block, Layout &layout) {
  DenseMap<Operation *, Place> places;
  for (Operation &op : llvm::reverse(block)) {
    Place place{&op};
    if (layout.inlined.contains(&op) && !isRepeatable(&op))
      place = placeOf(*op.use_begin(), places.at(*op.user_begin()));
    auto load = dyn_cast<LoadOp>(op);
    bool isStated = load && load.getCondition() && place.guards == 1 && place.condition &&
                    Expr(place.condition) == Expr(Value(load.getCondition()));
    if (place.line != &op && isa<LoadOp, ReduceOp>(op) &&
        (isOverwritten(&op, place.line) || (place.guards && !isStated && !isPlainLoad(&op)))) {
      layout.inlined.erase(&op);
      place = {&op};
    } else if (isStated) {
      layout.guarded.insert(&op);
      place.guards = 0; // `placeOf` counts the load's condition again, for its subscripts.
    }
    places.try_emplace(&op, place);
  }
}

/// The innermost block that declares an axis of the expression. It is null if there is none, or if
/// the expression has other leaves than axes and sizes.
static Block *findHome(const Expr &expr) {
  Block *home = nullptr;
  for (Value leaf : expr.getLeaves()) {
    if (!isa<BlockArgument>(leaf))
      return nullptr;
    if (!home || home->getParent()->isAncestor(leaf.getParentRegion()))
      home = leaf.getParentBlock();
  }
  return home && isa<ForOp, IterateOp>(home->getParentOp()) ? home : nullptr;
}

static void findSharedEnds(DefOp def, Layout &layout) {
  std::unordered_map<Expr, unsigned, ExprHash> counts;
  auto isCompound = [](const Expr &expr) { return !expr.getOperands().empty(); };
  def->walk([&](Operation *scope) {
    TypeSwitch<Operation *>(scope).Case<ForOp, IterateOp, ReduceOp, ScatterOp>([&](auto op) {
      for (const Expr &end : exprsOf(op.getRanges(), op.getIndices()))
        if (Block *home = findHome(end);
            home && llvm::any_of(end.getOperands(), isCompound) && ++counts[end] == 2)
          layout.sharedEnds[home].push_back(end);
    });
  });
}

Layout planLayout(DefOp def) {
  Layout layout;
  DenseMap<Operation *, unsigned> sizes;
  def->walk([&](Block *block) {
    inlineShort(*block, layout, sizes);
    nameMovedReads(*block, layout);
  });
  findSharedEnds(def, layout);
  return layout;
}

} // namespace opsmith::printer
