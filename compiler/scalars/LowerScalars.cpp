// Lowers dtypes and the generic scalar ops to `arith`.
//
//   %z = read %x[%at] -> complex<f32>        %re, %im = read %x[%at] -> f32, f32
//   %n = neg %z : complex<f32>          =>   %a = arith.negf %re
//                                            %b = arith.negf %im
//
// `arith` has no signed types and vectors have no complex ones, so this comes before vectorization.
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Folds.h"
#include "compiler/Passes.h"
#include "compiler/scalars/Complex.h"
#include "compiler/scalars/Conversions.h"
#include "compiler/scalars/Elementary.h"
#include "compiler/scalars/RealFunctions.h"
#include "compiler/scalars/Unrounded.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_LOWERSCALARS
#include "compiler/Passes.h.inc"

namespace {

/// A value in registers: one, or a real and an imaginary part.
using Parts = SmallVector<Value, 2>;

class ScalarLowering {
public:
  explicit ScalarLowering(func::FuncOp function)
      : function(function), b(function), unrounded(findUnroundedHalves(function)) {}
  void run();

private:
  Parts lower(SlotOp op);
  Parts lower(ReadOp op);
  Parts lower(WriteOp op);
  Parts lower(ConstantOp op);
  Parts lower(CastOp op);
  Parts lower(BitcastOp op);
  Parts lower(CompareOp op);
  Parts lower(SelectOp op);
  Parts lower(AddOp op);
  Parts lower(SubOp op) { return eachPart<arith::SubFOp, arith::SubIOp, arith::XOrIOp>(op); }
  Parts lower(MulOp op);
  Parts lower(DivOp op);
  Parts lower(MinOp op) { return ordered<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(op); }
  Parts lower(MaxOp op) { return ordered<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(op); }
  Parts lower(NegOp op);
  Parts lower(AbsOp op);
  Parts lower(ConjOp op);
  Parts lower(ComplexOp op) { return {real(op.getReal()), real(op.getImaginary())}; }
  Parts lower(EpsilonOp op);
  Parts lower(LogOp op);
  Parts lower(SignOp op) { return {lowerRealFunction(b, op, roundedPartsOf(op.getInput()))}; }
  Parts lower(IsNanOp op) { return inAnyPart(partsOf(op.getInput()), &Float::isNan); }
  Parts lower(IsInfOp op) { return inAnyPart(roundedPartsOf(op.getInput()), &Float::isInfinite); }
  /// Any other function of the table, which takes only real numbers.
  Parts lowerFunction(Operation *op) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value each) { return real(each); });
    return {lowerRealFunction(b, op, operands)};
  }
  Parts lower(UnrealizedConversionCastOp op) { return partsOf(op.getOperand(0)); }
  Parts lower(FoldOp op);
  Parts lower(PrintOp op);
  Parts lower(TakeOp op) {
    op.getValuesMutable().assign(flatten(op.getValues()));
    op.getFactorsMutable().assign(flatten(op.getFactors()));
    return {};
  }
  Parts lower(SweepOp op) {
    op.getTermsMutable().assign(flatten(op.getTerms()));
    op.getValueMutable().assign(flatten(op.getValueMutable().getAsOperandRange()));
    return {};
  }
  Parts lower(ExchangeOp op) {
    return llvm::map_to_vector<2>(partsOf(op.getValue()), [&](Value part) -> Value {
      return ExchangeOp::create(b, part, op.getLane());
    });
  }
  Parts lower(YieldOp op) {
    op->setOperands(flatten(op.getValues()));
    return {};
  }

  /// A fold holds its values as their parts, and a bool as a byte.
  SmallVector<Value> flatten(ValueRange values);
  void regroup(ValueRange originals, ValueRange flat);
  void record(Value value, const Parts &parts);

  template <typename OnFloats, typename OnIntegers, typename OnBools>
  Parts eachPart(Operation *op);
  template <typename OnFloats, typename OnSigned, typename OnUnsigned>
  Parts ordered(Operation *op);
  Parts inAnyPart(const Parts &parts, Index (Float::*test)() const);
  Parts convert(Parts parts, Type from, Type to);
  Value widenHalf(Value bits, Type half);
  Value narrowHalf(Value wide, Type half);
  Parts roundedPartsOf(Value value);

  Parts partsOf(Value value) const { return lowered.lookup_or(value, Parts{value}); }
  Value real(Value value) const { return partsOf(value)[0]; }

  func::FuncOp function;
  IndexBuilder b;
  DenseSet<Value> unrounded;
  DenseSet<OpOperand *> fusable; ///< The only uses of real products, outside combiners.
  DenseMap<Value, Parts> lowered;
  SmallVector<std::pair<Block *, unsigned>> oldArguments; ///< The first so many of each block.
  /// The bits of each f32 that is exactly a half, which need no second rounding.
  DenseMap<std::pair<Value, Type>, Value> halfBits;
};

struct LowerScalarsPass : impl::LowerScalarsBase<LowerScalarsPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      ScalarLowering(function).run();
      hoistFoldInvariants(function);
    }
  }
};

} // namespace

static unsigned partCount(Type dtype) { return isa<ComplexType>(dtype) ? 2 : 1; }

static bool isSigned(Type dtype) { return dtype.isSignlessInteger() && !dtype.isInteger(1); }

static bool needsLowering(Operation *op) {
  auto isDType = [](TypeRange types) { return types.size() == 1 && dtypeOf(types[0]); };
  if (isa<UnrealizedConversionCastOp>(op))
    return isDType(op->getResultTypes());
  if (isa<FoldOp, TakeOp, SweepOp, YieldOp, PrintOp>(op))
    return true;
  // An access to a record has a part for each field.
  if (std::optional<ElementAccess> access = ElementAccess::of(op))
    return isDType(access->parts.take_front(1));
  return isa<OpsmithDialect>(op->getDialect()) &&
         (isDType(op->getResultTypes()) || isa<CastOp>(op)) &&
         !isa<WithinOp, RuntimeOp, DeferredOp>(op);
}

void ScalarLowering::run() {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (needsLowering(op))
      ops.push_back(op);
    if (isa<MulOp>(op) && isa<FloatType>(op->getResult(0).getType()) && op->hasOneUse() &&
        !isa<FoldOp>(op->getParentOp()) && op->user_begin()->getBlock() == op->getBlock())
      fusable.insert(&*op->use_begin());
  });
  for (Operation *op : ops) {
    b = IndexBuilder(op);
    Parts parts =
        TypeSwitch<Operation *, Parts>(op)
            .Case<SlotOp, ReadOp, WriteOp, ConstantOp, CastOp, CompareOp, SelectOp, AddOp, SubOp,
                  MulOp, DivOp, MinOp, MaxOp, NegOp, AbsOp, ConjOp, ComplexOp, EpsilonOp, BitcastOp,
                  LogOp, SignOp, IsNanOp, IsInfOp, FoldOp, TakeOp, SweepOp, ExchangeOp, YieldOp,
                  PrintOp, UnrealizedConversionCastOp>([&](auto known) { return lower(known); })
            .Default([&](Operation *other) { return lowerFunction(other); });
    if (!parts.empty())
      record(op->getResult(0), parts);
  }
  for (Operation *op : llvm::reverse(ops))
    if (!isa<TakeOp, SweepOp, YieldOp, PrintOp>(op))
      op->erase();
  for (auto [block, count] : oldArguments)
    block->eraseArguments(0, count);
}

void ScalarLowering::record(Value value, const Parts &parts) {
  lowered[value] = parts;
  if (parts[0].getType() == value.getType())
    value.replaceAllUsesWith(parts[0]);
}

SmallVector<Value> ScalarLowering::flatten(ValueRange values) {
  SmallVector<Value> flat;
  for (Value value : values)
    for (Value part : partsOf(value))
      flat.push_back(part.getType().isInteger(1) ? arith::ExtUIOp::create(b, b.getI8Type(), part)
                                                 : part);
  return flat;
}

void ScalarLowering::regroup(ValueRange originals, ValueRange flat) {
  for (Value original : originals) {
    Parts parts(flat.take_front(partCount(original.getType())));
    flat = flat.drop_front(parts.size());
    record(original, original.getType().isInteger(1) ? Parts{b(parts[0]) != 0} : parts);
  }
}

Parts ScalarLowering::lower(FoldOp op) {
  SmallVector<Value> identities = flatten(op.getIdentities());
  auto fold = FoldOp::create(b, ValueRange(identities).getTypes(), identities, /*has_tiles=*/false);
  regroup(op.getResults(), fold.getResults());
  fold.getRegion().takeBody(op.getRegion());
  fold.getCombine().takeBody(op.getCombine());
  Block *combiner = &fold.getCombine().front();
  unsigned count = oldArguments.emplace_back(combiner, combiner->getNumArguments()).second;
  for (Value identity : llvm::concat<Value>(identities, identities))
    combiner->addArgument(identity.getType(), b.getLoc());
  b.setInsertionPointToStart(combiner);
  regroup(combiner->getArguments().take_front(count), combiner->getArguments().drop_front(count));
  return {};
}

Value ScalarLowering::widenHalf(Value bits, Type half) {
  Value narrow = arith::BitcastOp::create(b, half, bits);
  Value wide = arith::ExtFOp::create(b, b.getF32Type(), narrow);
  halfBits[{wide, half}] = bits;
  return wide;
}

Value ScalarLowering::narrowHalf(Value wide, Type half) {
  if (Value bits = halfBits.lookup({wide, half}))
    return bits;
  Value rounded = arith::TruncFOp::create(b, half, wide);
  return arith::BitcastOp::create(b, b.getI16Type(), rounded);
}

/// A half as a store would leave it. A value of another dtype needs no rounding.
Parts ScalarLowering::roundedPartsOf(Value value) {
  Type dtype = value.getType();
  Parts parts = partsOf(value);
  if (unrounded.contains(value))
    parts[0] = widenHalf(narrowHalf(parts[0], dtype), dtype);
  return parts;
}

Parts ScalarLowering::lower(SlotOp op) {
  if (op.getType().isInteger(1))
    return {b(SlotOp::create(b, b.getI64Type(), op.getNumber())) != 0};
  Parts parts;
  for (unsigned part = 0; part < partCount(op.getType()); ++part)
    parts.push_back(SlotOp::create(b, registerType(op.getType()), op.getNumber() + part));
  return parts;
}

Parts ScalarLowering::lower(ReadOp op) {
  Type dtype = op.getType(0);
  bool isBits = dtype.isInteger(1) || isHalf(dtype);
  SmallVector<Type> stored(size_t{partCount(dtype)} * op.getNumResults(),
                           isBits ? b.getIntegerType(8 * byteWidth(dtype)) : registerType(dtype));
  ValueRange left =
      ReadOp::create(b, stored, op.getBase(), op.getOffset(), op.getMask()).getParts();
  for (Value field : op.getParts()) {
    Parts parts(left.take_front(partCount(dtype)));
    left = left.drop_front(parts.size());
    if (isBits)
      parts[0] = isHalf(dtype) ? widenHalf(parts[0], dtype) : b(parts[0]) != 0;
    record(field, parts);
  }
  return {};
}

Parts ScalarLowering::lower(WriteOp op) {
  Type dtype = op.getParts()[0].getType();
  Values stored;
  for (Value field : op.getParts())
    for (Value part : partsOf(field)) {
      if (isHalf(dtype))
        part = narrowHalf(part, dtype);
      else if (dtype.isInteger(1))
        part = arith::ExtUIOp::create(b, b.getI8Type(), part);
      stored.push_back(part);
    }
  auto write = WriteOp::create(b, stored, op.getBase(), op.getOffset(), op.getMask());
  write.setAtomic(op.getAtomic());
  write.setIsUnsigned(op.getIsUnsigned());
  return {};
}

Parts ScalarLowering::convert(Parts parts, Type from, Type to) {
  auto partType = [](Type dtype) { return isa<ComplexType>(dtype) ? registerType(dtype) : dtype; };
  for (Value &part : parts)
    part = convertReal(b, part, partType(from), partType(to));
  if (to.isInteger(1))
    return {b(parts.front()) | parts.back()};
  if (parts.size() < partCount(to))
    parts.push_back(b.zero(registerType(to)));
  parts.resize(partCount(to));
  return parts;
}

/// The letters are those of `opsmith_rt_print`.
Parts ScalarLowering::lower(PrintOp op) {
  std::string text;
  SmallVector<Value> words;
  ValueRange left = op.getValues();
  for (StringRef rest = op.getText(); !rest.empty();) {
    if (!rest.consume_front("{}")) {
      size_t length = rest.starts_with("{") ? 2 : 1;
      text += rest.take_front(length);
      rest = rest.drop_front(length);
      continue;
    }
    Type type = left.front().getType(), i64 = b.getI64Type();
    Parts parts = roundedPartsOf(left.front());
    left = left.drop_front();
    bool isSingle = parts[0].getType().isF32(),
         isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
    if (isa<IntegerType>(type))
      text += type.isInteger(1) ? "{b}" : isUnsigned ? "{u}" : "{i}";
    else if (parts.size() == 1)
      text += isSingle ? "{f}" : "{d}";
    else
      text += isSingle ? "({f}{F}j)" : "({d}{D}j)";
    for (Value part : parts) {
      if (isSingle)
        part = arith::ExtFOp::create(b, b.getF64Type(), part);
      if (part.getType().isF64())
        part = arith::BitcastOp::create(b, i64, part);
      words.push_back(isUnsigned ? arith::IndexCastUIOp::create(b, b.getIndexType(), part)
                                 : Value(b(part).to(b.getIndexType())));
    }
  }
  op.setText(text);
  op.getValuesMutable().assign(words);
  return {};
}

Parts ScalarLowering::lower(ConstantOp op) {
  if (auto number = dyn_cast<FloatAttr>(op.getValue())) {
    // So that -inf is the least value of every ordered dtype.
    if (op.getType().isInteger(1) && number.getValue().isNegInfinity())
      return {b.boolean(false)};
    return convert({arith::ConstantOp::create(b, number)}, number.getType(), op.getType());
  }
  APInt number = cast<IntegerAttr>(op.getValue()).getValue();
  return convert({b.integer(b.getI64Type(), number.sextOrTrunc(64).getSExtValue())},
                 number.isSignedIntN(64) ? b.getI64Type() : b.getIntegerType(64, false),
                 op.getType());
}

Parts ScalarLowering::lower(CastOp op) {
  if (op.getType().isIndex())
    return {b(convert(partsOf(op.getInput()), op.getInput().getType(), b.getI64Type())[0])
                .to(op.getType())};
  // A cast to bool is a comparison with zero.
  Parts parts = op.getType().isInteger(1) ? roundedPartsOf(op.getInput()) : partsOf(op.getInput());
  parts = convert(parts, op.getInput().getType(), op.getType());
  if (isHalf(op.getType()) && !op.getInput().getType().isIndex())
    parts[0] = widenHalf(narrowHalf(parts[0], op.getType()), op.getType());
  return parts;
}

Parts ScalarLowering::lower(BitcastOp op) {
  Type from = op.getInput().getType(), to = op.getType();
  Value bits = isHalf(from) ? narrowHalf(real(op.getInput()), from) : real(op.getInput());
  return {isHalf(to) ? widenHalf(bits, to)
                     : b.createOrFold<arith::BitcastOp>(registerType(to), bits)};
}

/// Whether the test holds for a float, or for a part of a complex number. It holds for no integer.
Parts ScalarLowering::inAnyPart(const Parts &parts, Index (Float::*test)() const) {
  Index holds = b.boolean(false);
  for (Value part : parts)
    if (isa<FloatType>(part.getType()))
      holds = holds | (Float(b, part).*test)();
  return {holds};
}

Parts ScalarLowering::lower(CompareOp op) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  // In the order of `Comparison`.
  static constexpr F onFloats[] = {F::OEQ, F::UNE, F::OLT, F::OLE, F::OGT, F::OGE};
  static constexpr I onSigned[] = {I::eq, I::ne, I::slt, I::sle, I::sgt, I::sge};
  static constexpr I onUnsigned[] = {I::eq, I::ne, I::ult, I::ule, I::ugt, I::uge};
  auto number = static_cast<unsigned>(op.getComparison());
  Type dtype = op.getLhs().getType();
  Parts lhs = roundedPartsOf(op.getLhs()), rhs = roundedPartsOf(op.getRhs());
  if (isa<IntegerType>(dtype))
    return {arith::CmpIOp::create(b, (isSigned(dtype) ? onSigned : onUnsigned)[number], lhs[0],
                                  rhs[0])};
  Index first = b(arith::CmpFOp::create(b, onFloats[number], lhs[0], rhs[0]));
  if (lhs.size() == 1)
    return {first};
  Value second = arith::CmpFOp::create(b, onFloats[number], lhs[1], rhs[1]);
  return {op.getComparison() == Comparison::Eq ? first & second : first | second};
}

Parts ScalarLowering::lower(SelectOp op) {
  Parts parts;
  for (auto [ifTrue, ifFalse] : llvm::zip(partsOf(op.getIfTrue()), partsOf(op.getIfFalse())))
    parts.push_back(arith::SelectOp::create(b, op.getCondition(), ifTrue, ifFalse));
  return parts;
}

template <typename OnFloats, typename OnIntegers, typename OnBools>
Parts ScalarLowering::eachPart(Operation *op) {
  Parts parts;
  for (auto [lhs, rhs] : llvm::zip(partsOf(op->getOperand(0)), partsOf(op->getOperand(1)))) {
    if (isa<FloatType>(lhs.getType()))
      parts.push_back(OnFloats::create(b, lhs, rhs));
    else if (lhs.getType().isInteger(1))
      parts.push_back(OnBools::create(b, lhs, rhs));
    else
      parts.push_back(OnIntegers::create(b, lhs, rhs));
  }
  return parts;
}

template <typename OnFloats, typename OnSigned, typename OnUnsigned>
Parts ScalarLowering::ordered(Operation *op) {
  return isSigned(op->getResult(0).getType()) ? eachPart<OnFloats, OnSigned, OnUnsigned>(op)
                                              : eachPart<OnFloats, OnUnsigned, OnUnsigned>(op);
}

/// A real product that only this sum uses is fused with it, as the terms of a reduction are. So a
/// sum that is written out, or unrolled, costs no more than that reduction.
Parts ScalarLowering::lower(AddOp op) {
  for (unsigned side : {1, 0}) {
    Value product = real(op.getOperand(side));
    auto factors = product.getDefiningOp<arith::MulFOp>();
    if (factors && fusable.contains(&op->getOpOperand(side)))
      return {math::FmaOp::create(b, factors.getLhs(), factors.getRhs(),
                                  real(op.getOperand(1 - side)))};
  }
  return eachPart<arith::AddFOp, arith::AddIOp, arith::OrIOp>(op);
}

Parts ScalarLowering::lower(MulOp op) {
  if (!isa<ComplexType>(op.getType()))
    return eachPart<arith::MulFOp, arith::MulIOp, arith::AndIOp>(op);
  Parts x = partsOf(op.getLhs()), y = partsOf(op.getRhs()), products;
  for (Value lhs : x)
    for (Value rhs : y)
      products.push_back(arith::MulFOp::create(b, lhs, rhs));
  return {arith::SubFOp::create(b, products[0], products[3]),
          arith::AddFOp::create(b, products[1], products[2])};
}

Parts ScalarLowering::lower(NegOp op) {
  return llvm::map_to_vector<2>(partsOf(op.getInput()), [&](Value part) -> Value {
    if (isa<FloatType>(part.getType()))
      return arith::NegFOp::create(b, part);
    return b(part) * -1;
  });
}

Parts ScalarLowering::lower(DivOp op) {
  if (isa<ComplexType>(op.getType()))
    return emitComplexDiv(b, partsOf(op.getLhs()), partsOf(op.getRhs()));
  return {arith::DivFOp::create(b, real(op.getLhs()), real(op.getRhs()))};
}

Parts ScalarLowering::lower(LogOp op) {
  return isa<ComplexType>(op.getType()) ? emitComplexLog(b, partsOf(op.getInput()))
                                        : Parts{emitLog(Float(b, real(op.getInput())))};
}

Parts ScalarLowering::lower(ConjOp op) {
  Parts parts = partsOf(op.getInput());
  if (parts.size() > 1)
    parts[1] = arith::NegFOp::create(b, parts[1]);
  return parts;
}

Parts ScalarLowering::lower(EpsilonOp op) {
  int digits = static_cast<int>(cast<FloatType>(op.getType()).getFPMantissaWidth());
  return {arith::ConstantOp::create(
      b, b.getFloatAttr(registerType(op.getType()), std::ldexp(1.0, 1 - digits)))};
}

Parts ScalarLowering::lower(AbsOp op) {
  Value input = real(op.getInput());
  if (isa<ComplexType>(op.getType()))
    return {emitComplexAbs(b, partsOf(op.getInput())), b.zero(input.getType())};
  if (isa<FloatType>(input.getType()))
    return {math::AbsFOp::create(b, input)};
  return {isSigned(op.getType()) ? b(input).abs() : input};
}

} // namespace opsmith
