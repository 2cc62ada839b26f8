// Brings the ways of writing a loop's body into one form, in which each value is computed once,
// and each element is read once and written once.
//
//   %y[%i] = 0                                  %v = %x[%i]
//   if %x[%i] > 0 { %y[%i] = %x[%i] }    =>     %y[%i] = (%v if %v > 0 else 0) + 1
//   %y[%i] += 1
#include "compiler/ordering/Steps.h"
#include "dialects/source/Numbers.h"
#include "dialects/source/Results.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/OperationSupport.h"

using namespace mlir;

namespace opsmith::ordering {
namespace {

/// An element whose value is at hand, wherever the element's condition holds.
struct Known {
  Element element;
  Value value;
  LoadOp load = {};
  /// The store that wrote it, as long as nothing can have read it since.
  StoreOp unread = {};
};
using Memory = SmallVector<Known, 0>;

/// Each access is compared with this many earlier ones at most.
constexpr size_t mostKnownElements = 64;

class Simplifier {
public:
  void visit(Block &block, Memory memory);

private:
  void visitScope(Operation *scope, Memory &memory);
  Value findTwin(Operation *op);

  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> computed;
};

} // namespace

static bool mayMeet(const Element &first, const Element &second) {
  return first.tensor == second.tensor && !neverMeet(first.getSubscripts(), second.getSubscripts());
}

static bool isSamePlace(const Element &first, const Element &second) {
  return first.tensor == second.tensor && first.indices == second.indices;
}

/// Returns the element's value if that is known. A load that is harmless anywhere loses its
/// condition, so that it no longer depends on what that compares.
static Value visitLoad(LoadOp load, Memory &memory) {
  if (load.isGuarded() || Element::of(load).spans())
    load.getConditionMutable().clear();
  Element element = Element::of(load);
  auto hasSameElse = [&](LoadOp other) {
    return other && other.getFallback() == load.getFallback() &&
           other.getLiteralAttr() == load.getLiteralAttr();
  };
  for (const Known &known : llvm::reverse(memory))
    if (isSamePlace(known.element, element) &&
        (!known.element.isGuarded || hasSameElse(known.load)) &&
        implies(element.condition, known.element.condition))
      return known.value;
  for (Known &known : memory)
    if (known.unread && mayMeet(known.element, element))
      known.unread = {};
  memory.push_back({element, load, load});
  return {};
}

/// Merges two stores to one element. The check of an index cannot evaluate an `or` of conditions,
/// so one of the stores must always happen, or the element must be in range.
static void absorb(StoreOp store, StoreOp earlier) {
  Value own = store.getCondition(), its = earlier.getCondition();
  bool isAlways = implies({}, {own, its});
  if (store.getSkips() != earlier.getSkips() || (!isAlways && !Element::of(store).spans()))
    return;
  SourceBuilder b(store);
  if (own)
    store.getValueMutable().set(SelectOp::create(b, own, store.getValue(), earlier.getValue()));
  if (isAlways)
    store.getConditionMutable().clear();
  else
    store.getConditionMutable().assign(OrOp::create(b, its, own));
  earlier.erase();
}

/// `if %k < %n { %y[%k] = %v else skip }` need not test `%k` twice.
static void dropRangeTest(StoreOp store) {
  if (!store.getSkips() || !store.getCondition())
    return;
  Expr condition(store.getCondition());
  for (const Subscript &part : Element::of(store).getSubscripts())
    if (condition == Expr::node(ExprKind::Lt, {part.index, part.extent}) ||
        condition == part.index.isAtLeast(0))
      store.getConditionMutable().clear();
}

static void visitStore(StoreOp store, Memory &memory) {
  dropRangeTest(store);
  Value old;
  for (const Known &known : memory) {
    if (!isSamePlace(known.element, Element::of(store)))
      continue;
    if (!known.element.condition && !known.element.isGuarded)
      old = known.value;
    if (known.unread)
      absorb(store, known.unread);
  }
  Known written{Element::of(store), store.getValue(), {}, store};
  llvm::erase_if(memory,
                 [&](const Known &known) { return mayMeet(known.element, written.element); });
  if (SourceBuilder b(store); old && written.element.condition)
    written.value =
        SelectOp::create(b, std::exchange(written.element.condition, {}), written.value, old);
  memory.push_back(written);
}

/// Whether the value cannot be -0.0. A sum is -0.0 only if all its terms are, and a reduction by
/// `add` starts from +0.0.
static bool isNeverNegativeZero(Value value, int depth = 32) {
  Operation *op = value.getDefiningOp();
  if (auto reduce = dyn_cast_or_null<ReduceOp>(op))
    return reduce.getCombine().empty() &&
           combinerOf(reduce, cast<OpResult>(value).getResultNumber()) == Combiner::Add;
  return isa_and_present<AddOp>(op) ? depth && isNeverNegativeZero(op->getOperand(0), depth - 1)
                                    : isPositiveZero(value);
}

/// `if %c { %total += %x[%i] }` may as well add the 0 that a masked load gives.
static Value addUnconditionally(SelectOp select) {
  auto sum = select.getIfTrue().getDefiningOp<AddOp>();
  auto load = sum ? sum->getOperand(1).getDefiningOp<LoadOp>() : LoadOp();
  Value before = select.getIfFalse(), condition = select.getCondition();
  if (!load || load.getCondition() != condition || sum->getOperand(0) != before ||
      !isNeverNegativeZero(before))
    return {};
  SourceBuilder b(select);
  return AddOp::create(b, before, b.onlyIf(condition, load));
}

/// The operand that an op passes on unchanged, or null. Adding 0 changes only -0.
static Value findUnchanged(Operation *op) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (auto select = dyn_cast<SelectOp>(op))
    return select.getIfTrue() == select.getIfFalse() ? select.getIfTrue() : Value();
  if (!isa<AddOp, MinOp, MaxOp>(op))
    return {};
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  if (isa<AddOp>(op))
    return isZero(lhs) && isNeverNegativeZero(rhs) ? rhs : Value();
  return numberIn(lhs) == (isa<MinOp>(op) ? infinity : -infinity) ? rhs : Value();
}

/// A counter without a dtype is carried as an `i64`, and updated as an index. This computes
/// `i64(index(%count) + 1)` in `i64` instead, where it is a step of a chain like any other.
static Value computeAsInteger(SourceBuilder &b, const Expr &index) {
  auto inputOf = [](Value leaf) {
    auto cast = leaf ? leaf.getDefiningOp<CastOp>() : CastOp();
    Value input = cast ? cast.getInput() : Value();
    return input && input.getType().isSignlessInteger(64) &&
                   !isa_and_present<LoadOp, CastOp>(input.getDefiningOp())
               ? input
               : Value();
  };
  if (Value input = inputOf(index.getValue()))
    return input;
  if (!llvm::is_contained({ExprKind::Add, ExprKind::Sub, ExprKind::Min, ExprKind::Max},
                          index.getKind()) ||
      !index.hasLeaf([&](Value leaf) { return bool{inputOf(leaf)}; }))
    return {};
  Value result;
  for (const Expr &operand : index.getOperands()) {
    Value own = computeAsInteger(b, operand);
    own = own ? own : b.convert(b.evaluate(operand), b.getI64Type());
    if (result && index.is(ExprKind::Sub))
      own = SubOp::create(b, result, own);
    else if (result)
      own = combine(b, *symbolizeCombiner(stringifyExprKind(index.getKind())), result, own);
    result = own;
  }
  return result;
}

/// An equal op that has been computed in this block or in one around it.
Value Simplifier::findTwin(Operation *op) {
  using Equivalence = OperationEquivalence;
  auto &alike = computed[Equivalence::computeHash(op, Equivalence::directHashValue,
                                                  Equivalence::ignoreHashValue,
                                                  Equivalence::IgnoreLocations)];
  for (Operation *other : alike)
    if (other->getParentRegion()->isAncestor(op->getParentRegion()) &&
        Equivalence::isEquivalentTo(op, other, Equivalence::exactValueMatch, nullptr,
                                    Equivalence::IgnoreLocations))
      return other->getResult(0);
  alike.push_back(op);
  return {};
}

/// Visits a scope or a call, and forgets the elements that it may write. A call may write any
/// tensor, since its callee is not known yet.
void Simplifier::visitScope(Operation *scope, Memory &memory) {
  Effects effects(scope);
  bool hasCall = containsOp<CallOp>(scope);
  llvm::erase_if(
      memory, [&](const Known &known) { return hasCall || effects.changes(known.element.tensor); });
  Memory inside = memory;
  for (auto [known, copy] : llvm::zip(memory, inside)) {
    copy.unread = {};
    if (effects.kinds.contains(known.element.tensor))
      known.unread = {};
  }
  if (scope->getNumRegions())
    visit(bodyOf(scope), std::move(inside));
}

void Simplifier::visit(Block &block, Memory memory) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (memory.size() > mostKnownElements)
      memory.erase(memory.begin());
    Value replacement;
    if (auto load = dyn_cast<LoadOp>(op)) {
      replacement = visitLoad(load, memory);
    } else if (auto store = dyn_cast<StoreOp>(op)) {
      visitStore(store, memory);
    } else if (op.getNumRegions() || isa<CallOp>(op)) {
      visitScope(&op, memory);
    } else if (op.getNumResults() == 1 && !isa<TempOp>(op)) {
      SourceBuilder b(&op);
      bool leavesIndex = isa<CastOp>(op) && op.getOperand(0).getType().isIndex() &&
                         op.getResult(0).getType().isSignlessInteger(64);
      replacement = leavesIndex ? computeAsInteger(b, Expr(op.getOperand(0))) : findUnchanged(&op);
      if (auto select = dyn_cast<SelectOp>(op); select && !replacement)
        replacement = addUnconditionally(select);
      replacement = replacement ? replacement : findTwin(&op);
    }
    if (replacement) {
      op.getResult(0).replaceAllUsesWith(replacement);
      op.erase();
    }
  }
}

/// Erases a temp and its stores, if nothing reads it and no store's index could refuse the call.
static void eraseIfUnread(TempOp temp) {
  auto isHarmless = [](Operation *user) {
    return isa<StoreOp>(user) && areSurelyInside(Element::of(user).getSubscripts());
  };
  if (!llvm::all_of(temp->getUsers(), isHarmless))
    return;
  llvm::for_each(llvm::to_vector(temp->getUsers()), std::mem_fn(&Operation::erase));
  temp.erase();
}

static bool hasUnknownDivisor(const Expr &expr) {
  return (divides(expr) && !expr[1].is(ExprKind::Constant)) ||
         llvm::any_of(expr.getOperands(), hasUnknownDivisor);
}

/// Whether the op may be erased once its results are unused. A load such as `%x[%i floordiv %k]`
/// must stay, since it refuses a call in which `%k` is below 1.
static bool isIdle(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return llvm::none_of(exprsOf(load.getSubscripts(), load.getIndices()), hasUnknownDivisor);
  if (!isa<ForOp, IterateOp>(op))
    return op->getNumResults() && !isa<TempOp>(op);
  Effects effects(op);
  return llvm::none_of(effects.kinds.keys(), [&](Value each) { return effects.changes(each); }) &&
         llvm::none_of(collect<Operation *>(op), llvm::IsaPred<CheckOp, PrintOp, CallOp>);
}

void eraseDead(Operation *scope) {
  llvm::for_each(collect<TempOp>(scope), eraseIfUnread);
  scope->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != scope && op->use_empty() && isIdle(op))
      op->erase();
  });
}

void simplify(Operation *scope) {
  Simplifier().visit(bodyOf(scope), {});
  eraseDead(scope);
}

} // namespace opsmith::ordering
