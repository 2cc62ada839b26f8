// Writes the function that solves and checks an op's sizes, in the order that `orderSizes` gives.
//
//   def @f(%x: T[(%c, 2)]) -> (%y: T[%c + 1])       func @f.solve(%frame) {
//                                                     %d = slot 4
//                                             =>      refuse_if %d mod 2 != 0, shape "..."
//                                                     %c = %d / 2; set_slot 2, %c
//                                                     %e, %o = checked add %c, 1
//                                                     refuse_if %o, overflow "..."; set_slot 7, %e
//
// A `let *%pack` or a `require each` becomes a loop over the dimensions of its packs.
// Kinds, dtypes, ranks, packs and lists are the same for every op, and are left to the runtime.
#include "compiler/Passes.h"
#include "compiler/entry/Dimensions.h"
#include "compiler/entry/Entry.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Instances.h"
#include "dialects/analysis/PerDimension.h"
#include "dialects/analysis/SizeSolver.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_DERIVESOLVER
#include "compiler/Passes.h.inc"

namespace {

struct DeriveSolverPass : impl::DeriveSolverBase<DeriveSolverPass> {
  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      if (!def.getIsPrivate())
        OpBuilder(def).insert(deriveSolver(def));
  }
};

class SolverEmitter {
public:
  SolverEmitter(DefOp def, func::FuncOp function)
      : def(def), b(&function.front().front()), layout(def), steps(*orderSizes(def)),
        origins(traceSizes(def, steps)), sizes(def.getBody()->getNumArguments()), math(b) {}

  void emit();

private:
  void emitGiven(const SizeStep &step);
  void emitQuotient(const SizeStep &step, Index given, const std::string &subject);
  void emitRequire(ClauseAttr clause, Value dim = {});
  void emitPackLet(unsigned position, ExprAttr expr);
  void forEachDim(ExprAttr expr, function_ref<void(Index dim)> body);
  void emitResult(const SizeStep &step);
  Index readGiven(const SizeStep &step);
  Index evaluate(ExprAttr expr, const Twine &subject);
  Index multiplyFactors(ArrayRef<ExprAttr> factors, const std::string &subject);
  void define(unsigned position, Value value);
  uint64_t blame(ExprAttr expr, ParameterAttr also = {});

  DefOp def;
  IndexBuilder b;
  FrameLayout layout;
  std::vector<SizeStep> steps;
  SmallVector<uint64_t> origins;
  SmallVector<Value> sizes;
  Bounds math;
  /// For each list of indices, how many items may still lack their defaults.
  DenseMap<ParameterAttr, size_t> unread;
};

} // namespace

static std::string quotedName(ParameterAttr parameter) {
  return "'" + parameter.getName().str() + "'";
}

func::FuncOp deriveSolver(DefOp def) {
  func::FuncOp function = createEntry(def.getLoc(), solverName(def));
  SolverEmitter(def, function).emit();
  return function;
}

void SolverEmitter::emit() {
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.holdsIndices() && parameter.getFallback())
      unread[parameter] = parameter.getDims().size();
  for (const SizeStep &step : steps) {
    switch (step.kind) {
    case SizeStep::Bound:
      sizes[*step.defines] = SlotOp::create(b, b.getIndexType(), layout.ofSize(*step.defines));
      break;
    case SizeStep::Length:
      multiplyFactors(step.expr, "the length of '" + step.parameter.getName().str() + "'");
      break;
    case SizeStep::Given:
      emitGiven(step);
      break;
    case SizeStep::Let:
      if (step.clause.getPerDimension())
        emitPackLet(*step.defines, step.expr);
      else
        define(*step.defines, evaluate(step.expr, def.getArgumentName(*step.defines) + " = " +
                                                      def.describe(step.expr)));
      break;
    case SizeStep::Require:
      if (step.clause.getPerDimension())
        forEachDim(step.expr, [&](Index dim) { emitRequire(step.clause, dim); });
      else
        emitRequire(step.clause);
      break;
    case SizeStep::Result:
      emitResult(step);
      break;
    }
  }
  for (ParameterAttr temp : def.getTemps())
    for (ExprAttr dim : temp.getDims())
      if (!dim.isPack())
        multiplyFactors(dim.getFactors(),
                        "dimension " + def.describe(dim) + " of " + quotedName(temp));
}

void SolverEmitter::emitGiven(const SizeStep &step) {
  Index given = readGiven(step);
  if (step.defines && step.expr.is(ExprKind::Operand))
    return define(*step.defines, given);

  bool isTensor = step.parameter.isTensor();
  // "dimension 4" would read as a position, and not as a length.
  std::string name = def.describe(step.expr);
  if (isTensor)
    name = llvm::all_of(name, llvm::isDigit) ? "a dimension" : "dimension " + name;
  std::string subject = name + " of " + quotedName(step.parameter);
  if (step.defines)
    return emitQuotient(step, given, subject);
  Index expected = isTensor ? multiplyFactors(step.expr.getFactors(), subject)
                            : math.evaluate({step.expr, sizes});
  Index differs = given != expected;
  if (step.parameter.getStretches())
    differs = differs & (given != 1);
  if (step.parameter.getOptional())
    differs = differs & isPassed(b, def, step.parameter);
  refuseIf(b, differs, Refusal::Shape,
           subject +
               (step.parameter.getStretches() ? " must be {} or 1, got {}" : " must be {}, got {}"),
           {expected, given}, blame(step.expr, step.parameter));
}

void SolverEmitter::emitQuotient(const SizeStep &step, Index given, const std::string &subject) {
  auto others = step.expr.getFactors();
  llvm::erase(others, ExprAttr::operand(def.getContext(), *step.defines));
  Index divisor = multiplyFactors(
      others, others.size() == 1 ? def.describe(others[0]) + " in " + subject : subject);
  uint64_t blamed = blame(step.expr);
  refuseIf(b, divisor == 0, Refusal::Shape,
           subject + " does not tell what " + def.getArgumentName(*step.defines) +
               " is, since another factor is 0",
           {}, blamed);
  Index quotient = given.unsignedDiv(divisor);
  refuseIf(b, quotient * divisor != given, Refusal::Shape,
           subject + " must be a multiple of {}, got {}", {divisor, given}, blamed);
  define(*step.defines, quotient);
}

/// Emits a loop over the dimensions of the expression's packs. In it, `sizes` has the values for
/// one dimension, for all the packs and the `index<%pack>`s of that rank.
void SolverEmitter::forEachDim(ExprAttr expr, function_ref<void(Index)> body) {
  unsigned source = findRankSource(def, findVarying(def, expr).front());
  SmallVector<Value> whole = sizes;
  PackSlots(b, layout, source).forEachDim([&](Index dim) {
    for (auto [position, size] : llvm::enumerate(sizes))
      if (size && variesByDimension(def, position) && findRankSource(def, position) == source)
        size = PackSlots(b, layout, position).load(dim);
    body(dim);
  });
  sizes = whole;
}

void SolverEmitter::emitPackLet(unsigned position, ExprAttr expr) {
  std::string subject = "*" + def.getArgumentName(position).str() + " = " + def.describe(expr);
  PackSlots pack(b, layout, position);
  forEachDim(expr, [&](Index dim) {
    Index size = evaluate(expr, subject);
    refuseIf(b, size < 0, Refusal::Shape, subject + " must not be negative, got {} in dimension {}",
             {size, dim}, blame(expr));
    pack.store(dim, size);
  });
  SetSlotOp::create(b, layout.ofSize(position) + PACK_RANK,
                    PackSlots(b, layout, findRankSource(def, position)).getRank());
  refuseIf(b, b(b.runtime("count_pack", {pack.getAddress()}, b.getI32Type())) == 0,
           Refusal::Overflow, "the element count of " + subject + " overflows", {}, blame(expr));
  sizes[position] = SlotOp::create(b, b.getIndexType(), layout.ofSize(position));
}

/// `dim` is the dimension that a `require each` is testing, or null.
void SolverEmitter::emitRequire(ClauseAttr clause, Value dim) {
  std::string subject = def.describe(clause.getExpr());
  uint64_t blamed = blame(clause.getExpr());
  MessageTemplate message =
      clause.isWhen() ? MessageTemplate{"no overload fits: " + subject + " does not hold", {}}
                      : parseMessage(clause.getMessage());
  auto shown = llvm::map_to_vector(message.names,
                                   [&](StringRef name) { return sizes[*findSize(def, name)]; });
  if (dim) {
    message.text += ", in dimension {}";
    shown.push_back(dim);
  }
  // Bad divisors are reported last. For `%d > 0 and %n mod %d == 0` with `%d` of 0, the caller
  // should get the author's message.
  Index holds = math.evaluate({clause.getExpr(), sizes});
  math.refuseOverflow(subject, blamed);
  refuseIf(b, !holds, clause.isWhen() ? Refusal::Unfit : Refusal::Value, message.text, shown,
           blamed);
  math.refuseBadDivisor(subject, blamed);
}

void SolverEmitter::emitResult(const SizeStep &step) {
  Index extent = multiplyFactors(step.expr.getFactors(), "dimension " + def.describe(step.expr) +
                                                             " of " + quotedName(step.parameter));
  SetSlotOp::create(b, layout.ofExtent(step.parameter, step.item), extent);
}

/// Reads a dimension or an index from the frame. If the caller left the index out, its default is
/// written to the frame first, so that messages can show it.
Index SolverEmitter::readGiven(const SizeStep &step) {
  ParameterAttr parameter = step.parameter;
  int64_t slot = parameter.isTensor() ? layout.ofExtent(parameter, step.item)
                                      : layout.ofParameter(parameter) + step.item;
  if (parameter.getFallback()) {
    b.when(!isPassed(b, def, parameter), [&] {
      ExprAttr fallback = exprsOf(parameter.getFallback())[step.item];
      Bounds local(b);
      Index value = local.evaluate({fallback, sizes});
      local.refuseFaults("the default of " + quotedName(parameter), blame(fallback));
      SetSlotOp::create(b, slot, value);
    });
    --unread[parameter];
  }
  return b(SlotOp::create(b, b.getIndexType(), slot));
}

Index SolverEmitter::evaluate(ExprAttr expr, const Twine &subject) {
  Index value = math.evaluate({expr, sizes});
  math.refuseFaults(subject, blame(expr));
  return value;
}

Index SolverEmitter::multiplyFactors(ArrayRef<ExprAttr> factors, const std::string &subject) {
  ExprAttr product = ExprAttr::constant(def.getContext(), 1);
  for (ExprAttr factor : factors) {
    Index value = evaluate(factor, subject);
    std::string what = factors.size() > 1 ? def.describe(factor) + " in " + subject : subject;
    refuseIf(b, value < 0, Refusal::Shape, what + " must not be negative, got {}", {value},
             blame(factor));
    if (factors.size() == 1)
      return value;
    product = product * factor;
  }
  return evaluate(product, subject);
}

void SolverEmitter::define(unsigned position, Value value) {
  sizes[position] = value;
  if (auto slot = value.getDefiningOp<SlotOp>())
    slot->setLoc(named(def.getArgumentName(position), def.getLoc()));
  SetSlotOp::create(b, layout.ofSize(position), value);
}

uint64_t SolverEmitter::blame(ExprAttr expr, ParameterAttr also) {
  uint64_t blamed = also ? uint64_t{1} << def.getParameterNumber(also) : 0;
  for (unsigned position : expr.getPositions())
    blamed |= origins[position];
  for (auto [parameter, count] : unread)
    if (count)
      blamed &= ~(uint64_t{1} << def.getParameterNumber(parameter));
  return blamed;
}

} // namespace opsmith
