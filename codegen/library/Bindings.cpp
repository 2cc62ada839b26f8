#include "codegen/library/Bindings.h"
#include "dialects/analysis/PerDimension.h"
#include "dialects/support/Expr.h"

using namespace mlir;

namespace opsmith {

static int32_t numberOf(DefOp def, ParameterAttr parameter) {
  return parameter ? static_cast<int32_t>(def.getParameterNumber(parameter)) : -1;
}

static OpsmithValue valueOf(Attribute literal) {
  if (isa<UnitAttr>(literal))
    return opsmith_default();
  if (auto real = dyn_cast<FloatAttr>(literal))
    return opsmith_float(real.getValueAsDouble());
  APInt integer = cast<IntegerAttr>(literal).getValue();
  return integer.isSignedIntN(64) ? opsmith_int(integer.getSExtValue())
                                  : opsmith_uint(integer.getLimitedValue());
}

/// The first input that does not broadcast defines a pack's shape. If all inputs broadcast, they
/// define it together, and the first counts as its owner.
static ParameterAttr findOwner(DefOp def, unsigned position) {
  auto sharers = llvm::filter_to_vector(def.getParameters(), [&](ParameterAttr other) {
    return !other.is(ParameterKind::Result) && llvm::any_of(other.getPacks(), [&](ExprAttr each) {
      return each.getPosition() == position;
    });
  });
  const auto *fixed =
      llvm::find_if(sharers, [](ParameterAttr other) { return !other.broadcasts(); });
  if (fixed != sharers.end())
    return *fixed;
  return sharers.empty() ? ParameterAttr() : sharers.front();
}

/// Says what a tensor does with a pack.
static PackUse describePack(DefOp def, const FrameLayout &layout, ParameterAttr tensor,
                            size_t number) {
  PackUse use{PACK_DEFINES, namedDimsBefore(tensor, number), 0, 0};
  if (number >= tensor.getPacks().size())
    return use;
  ExprAttr pack = tensor.getPacks()[number];
  ParameterAttr owner = findOwner(def, pack.getPosition());
  if (def.findPackLet(pack.getPosition())) {
    owner = findOwner(def, findRankSource(def, pack.getPosition()));
    use.role = PACK_SOLVED;
  } else if (tensor != owner && !tensor.broadcasts()) {
    use.role = PACK_MATCHES;
  } else if (tensor != owner) {
    use.role = owner.broadcasts() ? PACK_JOINS : PACK_FOLLOWS;
  }
  use.slot = static_cast<int32_t>(layout.ofSize(pack.getPosition()));
  use.owner = numberOf(def, owner);
  return use;
}

static AxisUse describeAxis(DefOp def, ParameterAttr tensor, const PackUse &first) {
  if (tensor.getPacks().size() < MAX_PACKS || first.role != PACK_DEFINES)
    return {-1, 0, 0};
  AxisCount count = countAxisIn(def, tensor);
  return {numberOf(def, def.findAbout(ParameterKind::Axis, tensor.getPacks()[0].getPosition())),
          count.namedRank, count.position};
}

/// Whether the runtime may reorder and merge the dimensions that an `axes` gathers, as it may for
/// `sum`. That holds if only reductions read them, and nothing else depends on their shape.
static bool ignoresGatheredShape(DefOp def, ParameterAttr tensor) {
  ExprAttr pack = tensor.getPacks()[1];
  for (ParameterAttr other : def.getParameters())
    if (other != tensor && llvm::any_of(other.getDims(), [&](ExprAttr dim) {
          return dim.isPack() ? dim[0] == pack[0]
                              : other.is(ParameterKind::PerDimension) && dim == pack[0];
        }))
      return false;
  for (ClauseAttr clause : def.getClauses())
    if (clause.getPerDimension() &&
        llvm::is_contained(clause.getExpr().getPositions(), pack.getPosition()))
      return false;
  Value value = def.getBody()->getArgument(tensor.getArgument());
  auto loadsIt = [&](Operation *op) { return isa<LoadOp>(op) && op->getOperand(0) == value; };
  return llvm::all_of(value.getUsers(), [&](Operation *user) {
    auto load = dyn_cast<LoadOp>(user);
    Value axis = load ? exprsOf(load.getSubscripts(), load.getIndices())[1].getValue() : Value();
    return axis && isa<ReduceOp>(axis.getParentBlock()->getParentOp()) &&
           llvm::all_of(axis.getUsers(), loadsIt);
  });
}

static Arrangement describeArrangement(DefOp def, ParameterAttr tensor) {
  ParameterAttr arranger = def.findArranger(tensor);
  if (!arranger)
    return {ARRANGE_NOTHING, 0, 0, 0};
  ArrangementKind kind =
      arranger.is(ParameterKind::Permutation) ? ARRANGE_PERMUTATION : ARRANGE_REVERSAL;
  if (arranger.is(ParameterKind::Axes))
    kind = ignoresGatheredShape(def, tensor) ? ARRANGE_MERGED_AXES : ARRANGE_AXES;
  SmallVector<ParameterAttr> all = def.getArranged();
  ParameterAttr first =
      *llvm::find_if(all, [&](ParameterAttr each) { return def.findArranger(each) == arranger; });
  return {kind, numberOf(def, arranger),
          static_cast<int32_t>(llvm::find(all, tensor) - all.begin()), numberOf(def, first)};
}

static ListUse describeList(DefOp def, const FrameLayout &layout, ParameterAttr list) {
  auto slotOf = [&](unsigned position) { return static_cast<int32_t>(layout.ofSize(position)); };
  ParameterAttr first = def.getLists(list.getLength()).front();
  ListUse use{slotOf(list.getLength().getPosition()),
              first.is(ParameterKind::Result) ? -1 : numberOf(def, first),
              static_cast<int32_t>(runCapacity(def, list.getLength())),
              -1,
              -1,
              0,
              0};
  ExprAttr each = def.getEachDim(list);
  if (!each)
    return use;
  use.each_owner = numberOf(def, def.findEachOwner(each.getPosition()));
  use.each_slot = slotOf(each.getPosition());
  if (each.isPack())
    return use;
  use.sum_slot = slotOf(*def.findSum(each.getPosition()));
  auto named = llvm::filter_to_vector(list.getDims(), [](ExprAttr dim) { return !dim.isPack(); });
  if (list.isTensor())
    use.each_dim = static_cast<int32_t>(llvm::find(named, each) - named.begin());
  return use;
}

static void describeTensor(Binding &binding, DefOp def, const FrameLayout &layout,
                           ParameterAttr tensor) {
  binding.stretches = tensor.getStretches();
  binding.about.flags |=
      (tensor.is(ParameterKind::InOut) ? OPSMITH_PARAMETER_FLAG_MUTATED : 0) |
      (def.isFreeVariable(tensor.getElementType()) ? OPSMITH_PARAMETER_FLAG_FREE_DTYPE : 0) |
      (def.getEachDim(tensor) ? OPSMITH_PARAMETER_FLAG_RAGGED : 0) |
      (tensor.getNumberType() ? OPSMITH_PARAMETER_FLAG_OR_NUMBER : 0);
  binding.tail_slot = static_cast<int32_t>(layout.ofTail(tensor));
  binding.named_rank = static_cast<int32_t>(namedRank(tensor));
  binding.pack_count = static_cast<int32_t>(tensor.getPacks().size());
  for (auto [number, use] : llvm::enumerate(binding.packs))
    use = describePack(def, layout, tensor, number);
  binding.axis = describeAxis(def, tensor, binding.packs[0]);
  binding.arrangement = describeArrangement(def, tensor);
  binding.subscript = numberOf(def, def.findAbout(ParameterKind::Subscript, tensor.getArgument()));
  if (Type type = tensor.getNumberType()) {
    binding.number_variable = static_cast<int32_t>(def.findVariable(type).value_or(-1));
    binding.number_dtype = dtypeOf(type).value_or(-1);
  }
}

static OpsmithParameterKind publicKindOf(ParameterAttr parameter) {
  switch (parameter.getKind()) {
  case ParameterKind::Index:
  case ParameterKind::Axis:
  case ParameterKind::Axes:
  case ParameterKind::Permutation:
  case ParameterKind::Reversal:
  case ParameterKind::PerDimension:
    return OPSMITH_PARAMETER_INDEX;
  case ParameterKind::Indices:
    return OPSMITH_PARAMETER_INDICES;
  case ParameterKind::Scalar:
    return OPSMITH_PARAMETER_SCALAR;
  case ParameterKind::Sizes:
    return OPSMITH_PARAMETER_SIZES;
  case ParameterKind::Subscript:
    return OPSMITH_PARAMETER_SUBSCRIPT;
  default:
    return parameter.getLength() ? OPSMITH_PARAMETER_TENSOR_LIST : OPSMITH_PARAMETER_TENSOR;
  }
}

bool isKeywordOnly(DefOp def, ParameterAttr parameter) {
  return !parameter.is(ParameterKind::Result) &&
         def.getParameterNumber(parameter) >= def.getKeywords().value_or(MAX_PARAMETERS);
}

void describeBinding(Binding &binding, DefOp def, const FrameLayout &layout,
                     ParameterAttr parameter) {
  binding.about.size = sizeof binding.about;
  binding.about.kind = publicKindOf(parameter);
  if (isKeywordOnly(def, parameter))
    binding.about.flags = OPSMITH_PARAMETER_FLAG_KEYWORD;
  binding.slot = static_cast<int32_t>(layout.ofParameter(parameter));
  Type type = parameter.getElementType();
  if (auto derived = dyn_cast<DerivedType>(type)) {
    type = derived.getVariable();
    binding.form = derived.getIsComplex() ? FORM_COMPLEX : FORM_REAL;
  }
  binding.variable = static_cast<int32_t>(def.findVariable(type).value_or(-1));
  binding.dtype = dtypeOf(type).value_or(-1);
  if (parameter.holdsIndices() || parameter.is(ParameterKind::Axis) || parameter.followsRank())
    binding.about.length =
        parameter.holdsIndices() ? static_cast<int32_t>(parameter.getDims().size()) : 1;
  if (parameter.followsRank())
    binding.about.flags |= OPSMITH_PARAMETER_FLAG_OR_LIST;
  if (parameter.is(ParameterKind::PerDimension)) {
    unsigned pack = parameter.getDims()[0].getPosition();
    binding.packs[0] = {PACK_MATCHES, 0, static_cast<int32_t>(layout.ofSize(pack)),
                        numberOf(def, findOwner(def, pack))};
  }
  if (parameter.getFallback() && !parameter.holdsIndices())
    binding.scalar_default = valueOf(parameter.getFallback());
  if (parameter.getLength())
    binding.list = describeList(def, layout, parameter);
  if (parameter.isTensor())
    describeTensor(binding, def, layout, parameter);
}

} // namespace opsmith
