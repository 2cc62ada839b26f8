#include "compiler/nests/Functions.h"
#include "codegen/common/Linkage.h"
#include "compiler/entry/Entry.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith {

static func::FuncOp moveToFunction(DefOp def, const FrameLayout &layout, Block &block,
                                   const Twine &name) {
  func::FuncOp function = createEntry(def.getLoc(), name);
  OpBuilder(def).insert(function);
  Block &entry = function.front();
  entry.getOperations().splice(entry.begin(), block.getOperations());

  DenseMap<unsigned, int64_t> scalarSlots;
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.is(ParameterKind::Scalar))
      scalarSlots[parameter.getArgument()] = layout.ofParameter(parameter);
  IndexBuilder b(&entry.front());
  for (BlockArgument argument : def.getBody()->getArguments()) {
    unsigned position = argument.getArgNumber();
    if (llvm::any_of(argument.getUsers(),
                     [&](Operation *user) { return function->isAncestor(user); }))
      replaceAllUsesInRegionWith(
          argument,
          SlotOp::create(b, argument.getLoc(), argument.getType(),
                         scalarSlots.lookup_or(position, layout.ofSize(position))),
          function.getBody());
  }
  return function;
}

void replaceByFunctions(DefOp def, const FrameLayout &layout) {
  unsigned number = 0;
  def.walk([&](RunsOp runs) {
    func::FuncOp function =
        moveToFunction(def, layout, *runs.getBody(), def.getDefName() + ".run" + Twine(number++));
    IndexBuilder b(runs);
    makeInternal(function);
    b.runtimeOrReturn(
        "runs",
        {b.frame(), func::ConstantOp::create(b, function.getFunctionType(), function.getSymName()),
         b.index(static_cast<int64_t>(runs.getLists())), b.index(runs.getShared())});
    runs.erase();
  });
  moveToFunction(def, layout, *def.getBody(), def.getDefName());
  def.erase();
}

} // namespace opsmith
