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
#include "compiler/transforms/Entry.h"
#include "compiler/transforms/ExprEmitter.h"
#include "compiler/transforms/NestBuilder.h"
#include "compiler/transforms/Passes.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FORMNESTS
#include "compiler/transforms/Passes.h.inc"

namespace {

class StatementLowering {
public:
  StatementLowering(const Statement &statement, const FrameLayout &layout, bool reference)
      : statement(statement), nests(statement, layout, reference), b(nests.body()) {}

  void lowerMap();
  void lowerScatter(Operation *prologueEnd);

private:
  void lowerBody();
  Value lowerLoad(const Access &access);
  void accumulate(const View &view);
  void overSlice(function_ref<void(const Access &)> visit);
  View reserveSlice(Operation *prologueEnd);
  bool isSliced(const Subscript &subscript) const {
    return statement.spans(subscript) &&
           llvm::is_contained(sliceAxes, subscript.index.getPosition());
  }

  Value read(const View &view, Value offset, Value mask = {}) {
    return ReadOp::create(b, view.element, view.base, offset, mask).getResult(0);
  }
  void write(Value value, const View &view, Value offset, Value mask = {}) {
    WriteOp::create(b, convert(value, view.element), view.base, offset, mask);
  }
  Value convert(Value value, Type type) {
    return value.getType() == type ? value : CastOp::create(b, type, value);
  }

  const Statement &statement;
  NestBuilder nests;
  IndexBuilder &b;
  IRMapping values;
  SmallVector<unsigned> sliceAxes;
};

} // namespace

void StatementLowering::lowerMap() {
  nests.nest(llvm::to_vector(statement.getAxes()), {}, [&] {
    auto writes = statement.getAccesses().take_back(statement.getOutputs().size());
    auto offsets = llvm::map_to_vector(
        writes, [&](const Access &access) { return nests.offset(nests.viewOf(access), access); });
    lowerBody();
    for (auto [access, offset, value] : llvm::zip(writes, offsets, writes[0].op->getOperands()))
      write(values.lookupOrDefault(value), nests.viewOf(access), offset, nests.guard(access));
  });
}

void StatementLowering::lowerBody() {
  DenseMap<Operation *, ExprAttr> computed(llvm::from_range, statement.getComputedIndices());
  const Access *nextLoad = statement.getAccesses().begin();
  for (Operation &op : statement.getBody()->without_terminator()) {
    if (isa<LoadOp>(op)) {
      values.map(op.getResult(0), lowerLoad(*nextLoad++));
    } else if (ExprAttr expr = computed.lookup(&op)) {
      values.map(op.getResult(0), convert(nests.evaluate(expr), op.getResult(0).getType()));
    } else if (!isa<EvalOp>(op)) {
      b.clone(op, values);
    }
  }
}

Value StatementLowering::lowerLoad(const Access &access) {
  auto load = cast<LoadOp>(access.op);
  View view = nests.viewOf(access);
  Value offset = nests.offset(view, access), inside = nests.guard(access);
  Value element = read(view, offset, inside);
  auto literal = dyn_cast_or_null<IntegerAttr>(load.getLiteralAttr());
  if (!inside || (literal && literal.getValue().isZero()))
    return element;
  Value fallback = load.getFallback()
                       ? values.lookupOrDefault(load.getFallback())
                       : ConstantOp::create(b, view.element, load.getLiteralAttr()).getResult();
  return SelectOp::create(b, inside, element, fallback);
}

void StatementLowering::lowerScatter(Operation *prologueEnd) {
  auto scatter = cast<ScatterOp>(statement.getOp());
  const Access &put = statement.getAccesses().back();
  bool widens = isHalf(put.tensor.getElementType()) &&
                (scatter.getCombiner() == Combiner::Add || scatter.getCombiner() == Combiner::Mul);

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
        Value offset = nests.offset(sums, element);
        write(scatter.getInitial()
                  ? ConstantOp::create(b, sums.element, scatter.getInitialAttr()).getResult()
                  : read(target, nests.offset(target, element)),
              sums, offset);
      });
    // Beside an empty range, the others may be too long to loop over.
    Index iterates = b.boolean(true);
    for (unsigned axis : orderedAxes)
      iterates = iterates & (nests.size(statement.getExtent(axis)) > 0);
    b.when(iterates, [&] { nests.nest(innerAxes, orderedAxes, [&] { accumulate(sums); }); });
    if (widens)
      overSlice([&](const Access &element) {
        Value offset = nests.offset(target, element);
        write(read(sums, nests.offset(sums, element)), target, offset);
      });
  };
  if (sliceAxes.empty())
    lowerSlice();
  else
    nests.nest(sliceAxes, {}, lowerSlice);
}

void StatementLowering::accumulate(const View &view) {
  const Access &put = statement.getAccesses().back();
  Value offset = nests.offset(view, put), inside = nests.guard(put);
  lowerBody();
  Value value = values.lookupOrDefault(cast<PutOp>(put.op).getValue());
  auto combine = [&]<typename Op>() -> Value {
    Value old = read(view, offset, inside);
    return Op::create(b, old, convert(value, view.element));
  };
  switch (cast<ScatterOp>(statement.getOp()).getCombiner()) {
  case Combiner::Set:
    return write(value, view, offset, inside);
  case Combiner::Add:
    return write(combine.operator()<AddOp>(), view, offset, inside);
  case Combiner::Mul:
    return write(combine.operator()<MulOp>(), view, offset, inside);
  case Combiner::Min:
    return write(combine.operator()<MinOp>(), view, offset, inside);
  case Combiner::Max:
    return write(combine.operator()<MaxOp>(), view, offset, inside);
  }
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
  View view{{}, b.getF32Type(), {}};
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

/// Moves the def's body into a function, in which sizes and scalars come from the frame.
static void replaceByFunction(DefOp def, const FrameLayout &layout) {
  func::FuncOp function = createEntry(def.getLoc(), def.getSymName());
  OpBuilder(def).insert(function);
  Block &entry = function.front();
  IndexBuilder b(&entry.front());
  DenseMap<unsigned, int64_t> scalarSlots;
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.is(ParameterKind::Scalar))
      scalarSlots[parameter.getArgument()] = layout.ofParameter(parameter);
  for (BlockArgument argument : def.getBody()->getArguments()) {
    unsigned position = argument.getArgNumber();
    if (!argument.use_empty())
      argument.replaceAllUsesWith(
          SlotOp::create(b, argument.getLoc(), argument.getType(),
                         scalarSlots.lookup_or(position, layout.ofSize(position))));
  }
  entry.getOperations().splice(b.getInsertionPoint(), def.getBody()->getOperations());
  def.erase();
}

static LogicalResult formNests(DefOp def, bool reference) {
  if (!def.getVariables().empty())
    return def.emitError() << "run opsmith-instantiate first";
  Operation *prologueEnd = nullptr;
  def.walk(
      [&](PrepareOp prepare) { prologueEnd = def.getBody()->findAncestorOpInBlock(*prepare); });
  std::vector<Statement> statements = statementsOf(def);
  if (!prologueEnd && !statements.empty())
    return def.emitError() << "run opsmith-check-accesses first";

  FrameLayout layout(def);
  for (const Statement &statement : statements) {
    StatementLowering lowering(statement, layout, reference);
    if (isa<MapOp>(statement.getOp()))
      lowering.lowerMap();
    else
      lowering.lowerScatter(prologueEnd);
    statement.getOp()->erase();
  }
  replaceByFunction(def, layout);
  return success();
}

namespace {

struct FormNestsPass : impl::FormNestsBase<FormNestsPass> {
  using FormNestsBase::FormNestsBase;

  void runOnOperation() override {
    for (DefOp def : llvm::to_vector(getOperation().getOps<DefOp>()))
      if (failed(formNests(def, reference)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
