// Checks that a module holds only what is legal after a stage of the pipeline.
//
//   nest [%n] (...) attributes {lanes = 8}    =>    error: a nest with lanes is not legal after
//   after the stage `vectors`                       the stage 'vectors'
//
// Each op, and each decision of a planner, has a *lifetime* for each target: the stages after which
// it may exist. The tables below are the whole rule. An op of this dialect that they do not list
// lives only within one stage. An op of another dialect may exist until the stage `llvm`.
#include "codegen/gpu/Passes.h"
#include "compiler/Passes.h"
#include "compiler/driver/Pipeline.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/IR/BuiltinDialect.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_VERIFYSTAGE
#include "compiler/Passes.h.inc"

namespace {

using enum Stage;

/// The first and the last stage after which something may exist.
struct Lifetime {
  Stage first, last;
};
constexpr Lifetime never{Llvm, Instances};

struct Lifetimes {
  Lifetime cpu, gpu;
};
constexpr Lifetimes both(Stage first, Stage last) { return {{first, last}, {first, last}}; }

struct OpRule {
  bool (*matches)(Operation *);
  Lifetimes lifetimes;
};

template <typename... Ops>
bool isOneOf(Operation *op) {
  return isa<Ops...>(op);
}

template <typename... Dialects>
bool isFrom(Operation *op) {
  return isa_and_present<Dialects...>(op->getDialect());
}

/// The first rule that matches applies. A rule may look only at the kind of the op.
constexpr OpRule opRules[] = {
    // Nests and their bodies. A GPU's become loops a stage earlier than a CPU's.
    {isOneOf<NestOp, FoldOp, TakeOp, WithinOp, PackOffsetOp, RepeatIfOp>,
     {.cpu = {Nests, Vectors}, .gpu = {Nests, Schedule}}},
    {isOneOf<YieldOp>, {.cpu = {Instances, Vectors}, .gpu = {Instances, Schedule}}},
    {isOneOf<BufferOp, DeferredOp>, both(Nests, Vectors)},
    // The tile copies and the microkernels of a library are made of these, and pass every stage.
    {isOneOf<ReadOp, WriteOp, ItemOp>, both(Instances, Vectors)},

    // What an author writes.
    {isOneOf<PrintOp>, both(Instances, Nvvm)},
    {isOneOf<CallOp, FunctionOp, GradientOp>, {never, never}},
    {[](Operation *op) { return op->hasTrait<SourceOp>(); }, both(Instances, Entry)},

    // The frame and the runtime.
    {isOneOf<SlotOp, SlotAddressOp, SetSlotOp, CheckedOp, RefuseIfOp, RuntimeOp>,
     both(Instances, Nvvm)},
    {isOneOf<PrepareOp>, both(Entry, Nvvm)},
    {isOneOf<RunsOp>, both(Entry, Entry)},
    {isOneOf<ThreadScratchOp>, both(Nests, Nvvm)},

    // Schedules.
    {isOneOf<SweepOp, ExchangeOp, BucketOp>, {.cpu = never, .gpu = {Nests, Nests}}},
    {isOneOf<PlanOp>, {.cpu = {Schedule, Vectors}, .gpu = {Schedule, Schedule}}},
    {isOneOf<WalkOp>, {.cpu = {Schedule, Vectors}, .gpu = never}},
    {isFrom<omp::OpenMPDialect>, {.cpu = {Schedule, Llvm}, .gpu = never}},
    {isOneOf<GridOp>, {.cpu = never, .gpu = {Schedule, Schedule}}},
    {isOneOf<DivideOp>, {.cpu = never, .gpu = {Schedule, Vectors}}},
    {isOneOf<LaunchOp, gpu::GPUModuleOp>, {.cpu = never, .gpu = {Schedule, Nvvm}}},
    {isOneOf<gpu::ThreadIdOp>, {.cpu = never, .gpu = {Nests, Loops}}},
    {isFrom<gpu::GPUDialect>, {.cpu = never, .gpu = {Schedule, Loops}}},

    // Everything else.
    {isFrom<OpsmithDialect>, {never, never}},
    {isFrom<BuiltinDialect, LLVM::LLVMDialect>, both(Instances, Llvm)},
    {[](Operation *) { return true; }, both(Instances, Nvvm)},
};

struct NestRule {
  StringLiteral what; ///< Completes "a nest ...".
  bool (*matches)(NestOp);
  Lifetimes lifetimes;
  /// Whether the rule holds only if the stage `schedule` does its work, which at -O0 it does not.
  bool needsSchedule = false;
};

/// Every rule that matches applies.
constexpr NestRule nestRules[] = {
    {"outside a GPU kernel",
     [](NestOp nest) { return !nest->getParentOfType<gpu::GPUFuncOp>(); },
     {.cpu = {Nests, Vectors}, .gpu = {Nests, Nests}}},
    {"with a pack", [](NestOp nest) { return nest.hasPack(); }, both(Nests, Nests),
     /*needsSchedule=*/true},
    {"with a role",
     [](NestOp nest) { return nest.getRole().has_value(); },
     {.cpu = {Schedule, Vectors}, .gpu = never}},
    {"with variants", [](NestOp nest) { return nest.getVariants().has_value(); }, {never, never}},
    {"with lanes",
     [](NestOp nest) { return nest.getLanes().has_value(); },
     {.cpu = {Schedule, Schedule}, .gpu = never}},
    {"with a longest row",
     [](NestOp nest) { return nest.getLongestRow().has_value(); },
     {never, never}},
    {"with a team", [](NestOp nest) { return nest.getTeam().has_value(); }, {never, never}},
    {"with a kernel", [](NestOp nest) { return nest.getKernel().has_value(); }, {never, never}},
    {"to unroll", [](NestOp nest) { return nest.getUnroll().has_value(); }, {never, never}},
};

class StageVerifier {
public:
  StageVerifier(Stage stage, bool isGpu, bool isReference)
      : stage(stage), isGpu(isGpu), hasSchedule(isGpu || !isReference) {}
  LogicalResult verify(Operation *op);

private:
  LogicalResult check(Operation *op, const Twine &what, const Lifetimes &lifetimes) const;

  Stage stage;
  bool isGpu, hasSchedule;
  DenseSet<OperationName> legalKinds;
};

struct VerifyStagePass : impl::VerifyStageBase<VerifyStagePass> {
  using VerifyStageBase::VerifyStageBase;

  void runOnOperation() override {
    llvm::Expected<Stage> stage = findStage(stageName);
    if (!stage) {
      emitError(getOperation().getLoc()) << llvm::toString(stage.takeError());
      return signalPassFailure();
    }
    StageVerifier verifier(*stage, cuda, reference);
    auto visit = [&](Operation *op) { return WalkResult(verifier.verify(op)); };
    if (getOperation()->walk<WalkOrder::PreOrder>(visit).wasInterrupted())
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace

LogicalResult StageVerifier::verify(Operation *op) {
  if (isa<PrintOp>(op) && hasSchedule)
    return emitError(op->getLoc()) << "'print' works only in reference code, whose loops run in "
                                      "order: give the command -O0, "
                                      "or in a program, ask the JIT for reference code";
  if (legalKinds.insert(op->getName()).second) {
    const OpRule *rule =
        llvm::find_if(opRules, [&](const OpRule &each) { return each.matches(op); });
    if (failed(check(op, "'" + op->getName().getStringRef() + "'", rule->lifetimes)))
      return failure();
  }
  if (auto def = dyn_cast<DefOp>(op); def && !def.getVariables().empty())
    return check(op, "a def with type variables", {never, never});
  if (auto nest = dyn_cast<NestOp>(op))
    for (const NestRule &rule : nestRules)
      if ((hasSchedule || !rule.needsSchedule) && rule.matches(nest) &&
          failed(check(op, "a nest " + rule.what, rule.lifetimes)))
        return failure();
  return success();
}

LogicalResult StageVerifier::check(Operation *op, const Twine &what,
                                   const Lifetimes &lifetimes) const {
  auto [first, last] = isGpu ? lifetimes.gpu : lifetimes.cpu;
  if (first <= stage && stage <= last)
    return success();
  auto nameOf = [](Stage each) { return stageNames[static_cast<int>(each)]; };
  InFlightDiagnostic error = emitError(op->getLoc());
  error << what << " is not legal after the stage '" << nameOf(stage) << "' for a "
        << (isGpu ? "GPU" : "CPU") << ": ";
  if (first > last)
    return error << "no stage may leave one";
  if (stage < first)
    return error << "it first appears in the stage '" << nameOf(first) << "'";
  return error << "the stage '" << nameOf(after(last)) << "' removes it";
}

} // namespace opsmith
