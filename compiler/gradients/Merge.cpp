// Joins the passes of the reverse sweep that run over the same ranges, so that they share their
// loads and their arithmetic, and write each element once.
//
//   for (%j < %n) { %x_grad[%j] += %g[%j] * %s }        %t = sum(...)
//   %t = sum(...)                                  =>   for (%j < %n) {
//   for (%j < %n) { %x_grad[%j] += %t * %x[%j] }          %x_grad[%j] += %g[%j] * %s + %t * %x[%j]
//
// The earlier op always moves down to the later one. Contractions stay apart, since each is tiled
// by itself, unless they add to the same tensor.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "dialects/analysis/Products.h"
#include "dialects/source/Numbers.h"
#include "dialects/source/Results.h"
#include "mlir/IR/OperationSupport.h"

using namespace mlir;

namespace opsmith::gradients {

static bool haveSameRanges(Operation *first, Operation *second) {
  return first->getName() == second->getName() &&
         llvm::equal(axesOf(first), axesOf(second),
                     [](Value lhs, Value rhs) { return rangeOf(lhs) == rangeOf(rhs); });
}

static bool contracts(Operation *op) {
  return llvm::any_of(collect<ReduceOp>(op),
                      [](ReduceOp reduce) { return !findFactors(reduce).empty(); });
}

/// Whether it is a `for` of the reverse sweep that holds no other pass.
static bool isLeaf(Operation *op, const Derivation &derivation) {
  Block &body = op->getRegion(0).front();
  return isa<ForOp>(op) &&
         llvm::none_of(body,
                       [](Operation &inner) {
                         return hasWrite(&inner) &&
                                (!Element::hasOne(&inner) || !axesOf(&inner).empty());
                       }) &&
         llvm::any_of(body.getOps<ScatterOp>(), [&](ScatterOp scatter) {
           return derivation.adjoints.contains(scatter.getTarget());
         });
}

/// Whether both only add to the tensor, and each iteration of both to the same elements.
static bool addAlike(Operation *first, Operation *second, Value tensor) {
  IRMapping axes;
  axes.map(axesOf(first), axesOf(second));
  SmallVector<Operation *> own = usersIn(first, tensor), its = usersIn(second, tensor);
  if (!llvm::all_of(llvm::concat<Operation *>(own, its), isAccumulation) ||
      !separatesIterations(first, own) || !separatesIterations(second, its))
    return false;
  auto varying = [](Element element) {
    for (Expr &index : element.indices)
      index = index.is(ExprKind::Constant) ? 0 : index;
    return element.indices;
  };
  return llvm::all_of(own, [&](Operation *lhs) {
    return llvm::all_of(its, [&](Operation *rhs) {
      return varying(Element::of(lhs).in(axes)) == varying(Element::of(rhs));
    });
  });
}

static bool shouldMerge(Operation *first, Operation *second, const Derivation &derivation) {
  if (!haveSameRanges(first, second))
    return false;
  if (isa<ForOp>(first)
          ? !isLeaf(second, derivation)
          : !cast<ReduceOp>(second).getCombine().empty() || !canMovePast(first, second))
    return false;
  Effects own(first), its(second);
  bool sharesInput = false, sharesTarget = false;
  for (auto [tensor, kind] : own.kinds) {
    unsigned other = its.kinds.lookup(tensor);
    if (other && (kind | other) != Effects::Reads && !addAlike(first, second, tensor))
      return false;
    (kind == Effects::Reads ? sharesInput : sharesTarget) |= other != 0;
  }
  return sharesTarget || ((sharesInput || isa<ReduceOp>(first)) && !contracts(first) &&
                          !contracts(second) && !usesItems(first) && !usesItems(second));
}

static Operation *merge(Operation *first, Operation *second) {
  SourceBuilder b(second);
  if (isa<ForOp>(first)) {
    b.setInsertionPointToStart(&second->getRegion(0).front());
    b.take(first, axesOf(second));
    first->erase();
    return second;
  }
  SmallVector<Attribute> combiners;
  SmallVector<Type> types;
  for (Operation *reduce : {first, second}) {
    llvm::append_range(combiners, cast<ReduceOp>(reduce).getCombiners());
    llvm::append_range(types, reduce->getResultTypes());
  }
  ReduceOp both = b.reduce(rangesOf(axesOf(second)), combiners, types, [&](ValueRange axes) {
    Values terms;
    for (Operation *reduce : {first, second}) {
      b.take(reduce, axes);
      llvm::append_range(terms, terminatorOf(reduce)->getOperands());
    }
    return terms;
  });
  first->replaceAllUsesWith(both.getResults().take_front(first->getNumResults()));
  second->replaceAllUsesWith(both.getResults().drop_front(first->getNumResults()));
  first->erase();
  second->erase();
  return both;
}

/// The first later op that `fits`, if the op can move down to it.
static Operation *findPartner(Operation *op, function_ref<bool(Operation *)> fits) {
  for (Operation *later = op->getNextNode(); later; later = later->getNextNode()) {
    if (fits(later))
      return later;
    if (!canMovePast(op, later))
      break;
  }
  return nullptr;
}

/// Adds the value of a store or an accumulation to that of a later accumulation of its element.
static bool combineWrite(Operation *write) {
  Element element = Element::of(write);
  Operation *later = findPartner(write, [&](Operation *other) {
    return isAccumulation(other) && axesOf(other).empty() && Element::of(other) == element;
  });
  if (!later)
    return false;
  SourceBuilder b(later);
  Value sum;
  for (Operation *each : {write, later}) {
    Value term = each->getOperand(0);
    if (auto scatter = dyn_cast<ScatterOp>(each)) {
      b.take(*scatter.getBody());
      term = scatter.getBody()->back().getOperand(0);
    }
    sum = sum && !isZero(sum) ? AddOp::create(b, sum, term) : term;
  }
  if (isa<StoreOp>(write))
    b.store(sum, element);
  else
    b.accumulate(sum, element);
  write->erase();
  later->erase();
  return true;
}

/// Replaces each value by an equal one that is computed earlier, in this block or one around it.
static void mergeEqualValues(Block &block, SmallVector<Operation *> known) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (op.getNumRegions())
      mergeEqualValues(op.getRegion(0).front(), known);
    if (op.getNumResults() != 1 || op.getNumRegions() ||
        isa<TempOp, UnrealizedConversionCastOp>(op))
      continue;
    auto *const *twin = llvm::find_if(known, [&](Operation *other) {
      return OperationEquivalence::isEquivalentTo(&op, other, OperationEquivalence::exactValueMatch,
                                                  nullptr, OperationEquivalence::IgnoreLocations) &&
             (!isa<LoadOp>(op) || !isOverwritten(other, op.getOperand(0)));
    });
    if (twin == known.end()) {
      known.push_back(&op);
      continue;
    }
    op.replaceAllUsesWith(*twin);
    op.erase();
  }
}

void mergeIn(Block &block, const Derivation &derivation) {
  if (!isa<DefOp>(block.getParentOp()))
    mergeEqualValues(block, {});
  for (Operation *op = block.empty() ? nullptr : &block.front(), *next; op; op = next) {
    next = op->getNextNode();
    auto reduce = dyn_cast<ReduceOp>(op);
    if (isa<ForOp>(op) ? !isLeaf(op, derivation) : !reduce || !reduce.getCombine().empty())
      continue;
    Operation *later =
        findPartner(op, [&](Operation *other) { return shouldMerge(op, other, derivation); });
    if (!later)
      continue;
    Operation *both = merge(op, later);
    next = next == later ? both : next;
    mergeIn(both->getRegion(0).front(), derivation);
  }
  for (Operation *op = block.empty() ? nullptr : &block.front(); op;) {
    Operation *previous = op->getPrevNode();
    bool isCandidate = (isa<StoreOp>(op) || isAccumulation(op)) && axesOf(op).empty() &&
                       derivation.adjoints.contains(Element::of(op).tensor);
    op = isCandidate && combineWrite(op) ? (previous ? previous->getNextNode() : &block.front())
                                         : op->getNextNode();
  }
}

} // namespace opsmith::gradients
