// Moves each innermost nest, each outermost one, and what each team of threads does, to a
// function of its own.
//
//   omp.parallel {                           omp.parallel { call @f.team(@f.nest, %n, ...) }
//     if %matches { nest [%n] {...} }  =>    func @f.team(%nest, %n, ...) {
//   }                                          if %matches { call_indirect %nest(%n, ...) }
//
// Within one function, LLVM hoists whatever is invariant out of the walk, for every variant at
// once, and spills it. A small call would pay for all that, and each hot loop would reload from the
// stack.
//
// A team's function takes the nests that it calls as arguments. What is left of it only walks,
// tiles and copies, and is the same for many dtypes and ops. Functions that are the same become
// one. A nest that may refuse the call, or gives terms to a fold around it, is left alone.
#include "codegen/common/Fingerprint.h"
#include "codegen/common/Linkage.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "mlir/IR/IRMapping.h"
#include <map>

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_OUTLINENESTS
#include "codegen/cpu/Passes.h.inc"

namespace {

class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module), mergesEqual(!keepsLines(module)) {}
  void outline(Block::iterator begin, Block::iterator end, StringRef kind);

private:
  void passCallees(IndexBuilder &caller, func::FuncOp function);

  SymbolTable symbols;
  bool mergesEqual;
  std::map<Fingerprint, func::FuncOp> functions;
  DenseSet<StringAttr> names;
};

} // namespace

void Outliner::passCallees(IndexBuilder &caller, func::FuncOp function) {
  for (func::ConstantOp callee : collect<func::ConstantOp>(function))
    moveHere(caller, callee);
  for (func::CallOp call : collect<func::CallOp>(function)) {
    if (!names.contains(call.getCalleeAttr().getAttr()))
      continue;
    IndexBuilder b(call);
    func::CallIndirectOp::create(
        b, func::ConstantOp::create(caller, call.getCalleeType(), call.getCalleeAttr()),
        call.getOperands());
    call.erase();
  }
}

/// Makes the values that the function uses from outside its arguments, and returns them. With
/// `readsPlans`, it takes a plan's pointer alone, and loads the plan's other results from there.
static SmallVector<Value> capture(IndexBuilder &caller, func::FuncOp function, bool readsPlans) {
  SmallVector<OpOperand *> uses;
  bool usesFrame = false;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    usesFrame |= isa<SlotOp, SlotAddressOp, SetSlotOp, ThreadScratchOp>(op);
    for (OpOperand &use : op->getOpOperands())
      if (!isDefinedIn(function, use.get()))
        uses.push_back(&use);
  });
  Block &body = function.front();
  IndexBuilder b(function.getLoc(), OpBuilder::atBlockBegin(&body));
  SmallVector<Value> arguments;
  IRMapping own;
  std::function<Value(Value)> bringIn = [&](Value value) {
    if (own.contains(value))
      return own.lookup(value);
    auto plan = value.getDefiningOp<PlanOp>();
    if (matchPattern(value, m_Constant()) && !isa<FunctionType>(value.getType()))
      b.clone(*value.getDefiningOp(), own);
    else if (readsPlans && plan && value != plan.getPlan())
      own.map(value, Value(loadPlanned(b, bringIn(plan.getPlan()), cast<OpResult>(value))));
    else
      own.map(value, body.addArgument(arguments.emplace_back(value).getType(), value.getLoc()));
    return own.lookup(value);
  };
  if (usesFrame)
    bringIn(caller.frame());
  for (OpOperand *use : uses)
    use->set(bringIn(use->get()));
  function.setFunctionType(b.getFunctionType(body.getArgumentTypes(), {}));
  return arguments;
}

void Outliner::outline(Block::iterator begin, Block::iterator end, StringRef kind) {
  Block *block = begin->getBlock();
  auto parent = begin->getParentOfType<func::FuncOp>();
  IndexBuilder b(begin->getLoc(), OpBuilder(block, end));
  auto function = func::FuncOp::create(b.getLoc(), (parent.getSymName() + "." + kind).str(),
                                       b.getFunctionType({}, {}));
  makeInternal(function);
  Block *body = function.addEntryBlock();
  body->getOperations().splice(body->end(), block->getOperations(), begin, end);
  OpBuilder atEnd = OpBuilder::atBlockEnd(body);
  func::ReturnOp::create(atEnd, b.getLoc());
  passCallees(b, function);
  SmallVector<Value> arguments = capture(b, function, isa<omp::ParallelOp>(block->getParentOp()));

  func::FuncOp callee = mergesEqual
                            ? functions.try_emplace(fingerprintOf(function), function).first->second
                            : function;
  if (callee == function)
    names.insert(symbols.insert(function, Block::iterator(parent)));
  else
    function.erase();
  func::CallOp::create(b, callee, arguments);
}

/// Whether the op can move to a function of its own.
static bool canOutline(Operation *op) {
  auto isTied = [&](Operation *inner) {
    auto take = dyn_cast<TakeOp>(inner);
    auto runtime = dyn_cast<RuntimeOp>(inner);
    return isa<RefuseIfOp, PrepareOp>(inner) || (runtime && runtime.getFallible()) ||
           (take && !op->isAncestor(take.getFold()));
  };
  return op->getParentOfType<func::FuncOp>() && llvm::none_of(collect<Operation *>(op), isTied);
}

/// Whether the nest gets a function of its own. A scalar loop directly inside another nest has no
/// other versions beside it, so it stays inline and costs no call.
static bool standsAlone(NestOp nest) {
  if (isInLockstep(nest))
    return nest.getRole() == NestRole::Lockstep;
  if (!nest->getParentOfType<NestOp>())
    return nest.isInnermost() || !nest.hasFewIterations();
  return nest.isInnermost() && (nest.getLanes() || !isa<NestOp>(nest->getParentOp()));
}

namespace {

struct OutlineNestsPass : impl::OutlineNestsBase<OutlineNestsPass> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    SmallVector<NestOp> nests = collect<NestOp>(getOperation());
    llvm::erase_if(nests, [](NestOp nest) { return !standsAlone(nest) || !canOutline(nest); });
    for (NestOp nest : nests)
      outliner.outline(nest->getIterator(), std::next(nest->getIterator()), "nest");
    for (omp::ParallelOp team : collect<omp::ParallelOp>(getOperation()))
      if (Block &body = team.getRegion().front(); canOutline(team))
        outliner.outline(body.begin(), body.getTerminator()->getIterator(), "team");
  }
};

} // namespace
} // namespace opsmith
