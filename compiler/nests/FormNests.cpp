// Turns each instance of a def into a function of nests.
//
//   map %y[%i] {                       nest [%n] (%to = 0 step [%y_stride],
//     %v = load %x[%i - 1] else 0               %from = -%x_stride step [%x_stride],
//     yield %v                   =>             %i = -1 step [1]) {
//   }                                    %v = read %x[%from] if within(%i, 0, %m - 1)
//                                        write %v to %y[%to]
//
// A scatter's iterations may collide, but not across an axis that is itself a subscript of the
// target: each value of such an axis owns a slice. Those axes make a parallel nest. Inside it, the
// slice is initialized and then accumulated in order, while it is still in the cache. The axis of
// the last subscript stays inside, to be vectorized. Halves accumulate in an f32 copy of the slice,
// so that they round once.
//
// A `reduce` becomes a `fold` around an inner nest, and a `for` a nest around those of its maps.
//
// A statement is lowered once for each way in which a call may bind its tensors: with or without
// arrays in the subscript, and with or without a number in a tensor's place.
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/entry/ExprEmitter.h"
#include "compiler/loops/Checks.h"
#include "compiler/loops/Gather.h"
#include "compiler/loops/LoadedIndices.h"
#include "compiler/nests/BodyLowering.h"
#include "compiler/nests/Functions.h"
#include "compiler/nests/Routines.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FORMNESTS
#include "compiler/Passes.h.inc"

namespace {

class StatementLowering : BodyLowering {
public:
  using BodyLowering::BodyLowering;

  using BodyLowering::lowerMap;
  void lowerFor();
  void lowerScatter(Operation *prologueEnd);

private:
  void overSlice(function_ref<void(const Access &)> visit);
  View reserveSlice(Operation *prologueEnd);
  bool isSliced(const Subscript &subscript) const {
    return statement.spans(subscript) &&
           llvm::is_contained(sliceAxes, subscript.index.getPosition());
  }

  SmallVector<unsigned> sliceAxes;
};

} // namespace

/// The first output's cursor goes first, since loops are ordered by it.
void StatementLowering::lowerFor() {
  nests.nest(llvm::to_vector(statement.getAxes()), {}, [&] {
    lowerBody();
    auto nest = cast<NestOp>(b.getBlock()->getParentOp());
    ParameterAttr output = statement.getOutputs().front();
    for (BlockArgument cursor : nest.getBody()->getArguments())
      if (cast<NameLoc>(cursor.getLoc()).getName() == output.getName().str() + "_at")
        return (void)nest.moveCursorFirst(cursor.getArgNumber());
  });
}

void StatementLowering::lowerScatter(Operation *prologueEnd) {
  auto scatter = cast<ScatterOp>(statement.getOp());
  const Access &put = statement.getAccesses().back();
  bool widens = accumulatorType() != storedType(put.tensor);

  SmallVector<unsigned> innerAxes, orderedAxes;
  for (unsigned axis : statement.getAxes()) {
    auto isAxis = [&](const Subscript &subscript) {
      return statement.spans(subscript) && subscript.index.getPosition() == axis;
    };
    auto uses = llvm::count_if(put.subscripts, isAxis);
    // Scratch has no packs, so a pack stays outside even if it is last.
    bool staysInside =
        uses && isAxis(put.subscripts.back()) && !(widens && statement.getExtent(axis).isPack());
    (uses == 1 && !staysInside ? sliceAxes : innerAxes).push_back(axis);
    if (!uses)
      orderedAxes.push_back(axis);
  }

  auto lowerSlice = [&] {
    View target = nests.viewOf(put), sums = widens ? reserveSlice(prologueEnd) : target;
    if (scatter.getInitial() || widens)
      overSlice([&](const Access &element) {
        Element sum = nests.locate(sums, element);
        write(scatter.getInitial()
                  ? ConstantOp::create(b, sums.element, scatter.getInitialAttr()).getResult()
                  : read(nests.locate(target, element)),
              sum);
      });
    // Beside an empty range, the others may be too long to loop over.
    Index iterates = b.boolean(true);
    for (unsigned axis : orderedAxes)
      iterates = iterates & (nests.size(statement.getExtent(axis)) > 0);
    b.when(iterates, [&] {
      nests.nest(innerAxes, orderedAxes, [&] {
        Value cursor = nests.cursorOf(sums, put);
        lowerBody();
        accumulate(nests.guard(nests.locate(sums, put, cursor), put));
      });
    });
    if (widens)
      overSlice([&](const Access &element) {
        Element result = nests.locate(target, element);
        write(read(nests.locate(sums, element)), result);
      });
  };
  if (sliceAxes.empty())
    lowerSlice();
  else
    nests.nest(sliceAxes, {}, lowerSlice);
}

/// Visits every element of the target's current slice, in a nest of its own.
void StatementLowering::overSlice(function_ref<void(const Access &)> visit) {
  Access element = statement.getAccesses().back();
  SmallVector<unsigned> axes;
  for (Subscript &subscript : element.subscripts)
    if (!isSliced(subscript))
      subscript.index =
          ExprAttr::operand(b.getContext(), axes.emplace_back(nests.addAxis(subscript.extent)));
  nests.nest(axes, {}, [&] { visit(element); });
}

/// Returns dense f32 scratch in the shape of a slice. It is reserved before the call writes.
View StatementLowering::reserveSlice(Operation *prologueEnd) {
  View view{{}, accumulatorType(), {}};
  auto constant = [&](int64_t value) { return ExprAttr::constant(b.getContext(), value); };
  ExprAttr width = constant(byteWidth(view.element)), elements = constant(1), slices = constant(1);
  for (const Subscript &subscript : llvm::reverse(statement.getAccesses().back().subscripts)) {
    view.strides.insert(view.strides.begin(),
                        isSliced(subscript) ? Value() : nests.size(elements * width));
    ExprAttr &count = isSliced(subscript) ? slices : elements;
    count = count * extentOf(subscript.extent);
  }
  IndexBuilder early(prologueEnd);
  early.when(hasWork(early, statement), [&] {
    // No allocator can meet the capped request, so the call is refused.
    Index capped = emitSize(early, statement.getDef(), elements).min(INT64_MAX / width.getValue());
    early.runtime("reserve", {early.frame(), capped * width.getValue(),
                              emitSize(early, statement.getDef(), slices)});
  });
  view.base = ScratchOp::create(b, b.index(0));
  return view;
}

/// Calls `fill` under each condition on how the call has bound the statement's tensors.
static void forEachMode(IndexBuilder &b, const Statement &statement, const FrameLayout &layout,
                        const FormNestsOptions &options, function_ref<void(Mode)> fill) {
  std::optional<int64_t> tableSlot, numberSlot;
  for (const Access &access : statement.getAccesses()) {
    ParameterAttr tensor = access.tensor;
    if (ParameterAttr subscript =
            statement.getDef().findAbout(ParameterKind::Subscript, tensor.getArgument()))
      tableSlot = layout.ofParameter(subscript) + SUBSCRIPT_TABLE;
    // A number gives the tensor its own dtype, so no other instance can meet one.
    if (tensor.getNumberType() == tensor.getElementType())
      numberSlot = layout.ofTail(tensor) + NUMBER_IS_GIVEN;
  }
  auto branch = [&](std::optional<int64_t> slot, function_ref<void(bool)> then) {
    if (!slot)
      return then(false);
    b.when(
        b(SlotOp::create(b, b.getIndexType(), *slot)) != 0, [&] { then(true); },
        [&] { then(false); });
  };
  branch(tableSlot, [&](bool isTabled) {
    branch(numberSlot,
           [&](bool isNumber) { fill({options.reference, options.gathers, isTabled, isNumber}); });
  });
}

static LogicalResult formNests(DefOp def, const FormNestsOptions &options) {
  if (!def.getVariables().empty())
    return def.emitError() << "run opsmith-instantiate first";
  if (def.walk([](CallOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return def.emitError() << "run opsmith-inline first";
  if (options.gathers && def.callsRoutines()) {
    def.erase();
    return success();
  }
  Operation *prologueEnd = nullptr;
  def.walk(
      [&](PrepareOp prepare) { prologueEnd = def.getBody()->findAncestorOpInBlock(*prepare); });
  std::vector<Statement> statements = statementsOf(def);
  if (!prologueEnd && !statements.empty())
    return def.emitError() << "run opsmith-check-accesses first";

  FrameLayout layout(def);
  for (const Statement &statement : llvm::reverse(statements)) {
    if (!trustsLoadedIndices(statement))
      continue;
    IndexBuilder b(statement.getOp());
    b.setInsertionPointAfter(prologueEnd);
    b.when(hasWork(b, statement), [&] {
      forEachRun(b, statement, /*isShared=*/false, [&] {
        forEachMode(b, statement, layout, options,
                    [&](Mode mode) { checkLoadedIndices(b, statement, layout, mode); });
      });
    });
  }
  for (const Statement &statement : statements)
    if (isa<ExternOp>(statement.getOp()))
      formRoutine(def.getBody()->findAncestorOpInBlock(*statements[0].getOp()), statement, layout,
                  options.lapack);
  for (const Statement &statement : statements) {
    if (llvm::any_of(statement.getAccesses(),
                     [](const Access &each) { return each.tensor.isTemp(); })) {
      IndexBuilder early(prologueEnd);
      early.when(hasWork(early, statement),
                 [&] { reserveTemps(early, statement, options.gathers); });
    }
    IndexBuilder b(statement.getOp());
    forEachRun(b, statement, /*isShared=*/!options.reference, [&] {
      forEachMode(b, statement, layout, options, [&](Mode mode) {
        if (auto map = dyn_cast<MapOp>(statement.getOp()))
          StatementLowering(b, statement, layout, mode).lowerMap(map);
        else if (isa<ExternOp>(statement.getOp()))
          return;
        else if (statement.getOutputs().empty())
          formChecks(b, statement, layout, mode);
        else if (isa<ForOp>(statement.getOp()))
          StatementLowering(b, statement, layout, mode).lowerFor();
        else if (options.gathers)
          formGather(b, statement, layout, mode, prologueEnd);
        else
          StatementLowering(b, statement, layout, mode).lowerScatter(prologueEnd);
      });
    });
    statement.getOp()->erase();
  }
  def.walk([](TempOp temp) { temp.erase(); });
  replaceByFunctions(def, layout);
  return success();
}

namespace {

struct FormNestsPass : impl::FormNestsBase<FormNestsPass> {
  using FormNestsBase::FormNestsBase;

  void runOnOperation() override {
    for (DefOp def : llvm::to_vector(getOperation().getOps<DefOp>()))
      if (failed(formNests(def, {reference, gathers, lapack})))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
