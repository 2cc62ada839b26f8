#include "compiler/entry/Entry.h"
#include "dialects/support/Walks.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

func::FuncOp createEntry(Location location, const Twine &name) {
  IndexBuilder b(location, OpBuilder(location.getContext()));
  auto function = func::FuncOp::create(location, name.str(),
                                       b.getFunctionType(b.pointerType(), b.getI32Type()));
  b.setInsertionPointToStart(function.addEntryBlock());
  func::ReturnOp::create(b, ValueRange{b.integer(b.getI32Type(), OPSMITH_OK)});
  return function;
}

Index hasWork(IndexBuilder &builder, Operation *statement) {
  auto branch = dyn_cast<scf::IfOp>(statement->getParentOp());
  return branch ? builder(branch.getCondition()) : builder.boolean(true);
}

Index isPassed(IndexBuilder &builder, DefOp def, ParameterAttr parameter) {
  Index given = builder(SlotOp::create(builder, builder.getIndexType(), FRAME_GIVEN));
  return (given & uint64_t{1} << def.getParameterNumber(parameter)) != 0;
}

void buildRuns(IndexBuilder &b, uint64_t lists, bool isShared, function_ref<void(RunsOp)> fill) {
  auto runs = RunsOp::create(b, lists, isShared);
  b.createBlock(&runs.getRegion(), {}, {b.getIndexType(), b.getIndexType()},
                {named("first", b.getLoc()), named("run", b.getLoc())});
  fill(runs);
  b.setInsertionPointAfter(runs);
}

void forEachRun(IndexBuilder &b, const Statement &statement, bool isShared,
                function_ref<void(RunsOp)> fill) {
  Value axis = statement.getItemAxis();
  if (!axis)
    return fill({});
  DefOp def = statement.getDef();
  uint64_t lists = 0;
  for (ParameterAttr list : def.getLists(toSignature(def, rangeOf(axis).high)))
    lists |= uint64_t{1} << def.getParameterNumber(list);
  buildRuns(b, lists, isShared, [&](RunsOp runs) {
    b.when(emitExpr(b, areNonEmpty(statement.getAxes())), [&] { fill(runs); });
  });
}

Operation *findPrologueEnd(DefOp def) {
  for (Operation &op : *def.getBody())
    if (containsOp<PrepareOp>(&op))
      return &op;
  return nullptr;
}

void emitInPrologue(Operation *op, function_ref<void(IndexBuilder &, Bounds &)> fill) {
  auto def = op->getParentOfType<DefOp>();
  Operation *end = findPrologueEnd(def), *outermostLoop = nullptr;
  SmallVector<Region *> around;
  for (Operation *each = op; each != def; each = each->getParentOp()) {
    around.push_back(each->getParentRegion());
    outermostLoop = isa<LoopOp>(each) ? each : outermostLoop;
  }
  IndexBuilder b(op->getLoc(), OpBuilder(end));
  IRMapping standIns;
  auto isUnknown = [&](Value leaf) {
    Operation *source = leaf.getDefiningOp();
    return !standIns.contains(leaf) &&
           (leaf.getParentBlock() != def.getBody() || (source && !source->isBeforeInBlock(end)));
  };
  std::function<void(ArrayRef<Region *>)> enter = [&](ArrayRef<Region *> left) {
    if (left.empty()) {
      Bounds bounds(b, outermostLoop);
      bounds.standIns = standIns;
      return fill(b, bounds);
    }
    Region *region = left.consume_back();
    if (auto runs = dyn_cast<RunsOp>(region->getParentOp()))
      return buildRuns(b, runs.getLists(), /*isShared=*/false, [&](RunsOp copy) {
        standIns.map(region->getArguments(), copy.getRegion().getArguments());
        enter(left);
      });
    auto branch = dyn_cast<scf::IfOp>(region->getParentOp());
    if (!branch || Expr(branch.getCondition()).hasLeaf(isUnknown))
      return enter(left);
    Index holds = emitExpr(b, Expr(branch.getCondition()).substitute([&](Value leaf) {
      return Expr(standIns.lookupOrDefault(leaf));
    }));
    b.when(region == &branch.getThenRegion() ? holds : !holds, [&] { enter(left); });
  };
  enter(around);
}

} // namespace opsmith
