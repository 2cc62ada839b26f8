// Puts the many ways of writing a sum of products into one form, the `contract`.
//
//   %t = loop reduce(%p) {                       %t = contract (%p) {
//     yield %a[%i, %p] * %b[%p, %j] * %s    =>     yield %a[%i, %p], %b[%p, %j] * %s
//   } combine add                                }
//
// It looks for two axes around the sum, a *row* and a *column*, and takes the term apart only where
// it depends on both:
//
// - A sum of such terms is a contraction for each, and a sum of sums is one over all their axes.
// - Each factor or divisor joins the left factor or the right one. The right one is preferred,
// since
//   a CPU copies its tiles anyway.
// - One that is the same for all terms can multiply the sum instead. That is exact for integers.
// For
//   floats it would turn some NaNs into infinities, so it is done only for a factor that depends on
//   both the row and the column, and so can join neither side.
// - A term that a `select` replaces by zero masks both factors, if its condition depends on neither
//   the row nor the column. Masking only one would let `0 * NaN` into the sum.
//
// A term such as `abs(a[i, p] - b[p, j])` is no product, and its sum stays as it is.
#include "compiler/loops/FindContractions.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Dependence.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FINDCONTRACTIONS
#include "compiler/Passes.h.inc"

/// A term is taken apart into at most this many pieces.
constexpr int mostPieces = 32;
/// Each contraction is several nests to compile, and may take scratch. So a sum becomes only this
/// many, and once a root has that many, its other sums stay as they are.
constexpr int mostInSum = 4, mostInRoot = 16;

static bool isZero(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  return constant && literalValue(constant.getValue()) == 0;
}

/// If the value is a result of a reduction that adds from zero, the term that it adds.
static Value findTerm(Value value) {
  auto loop = value.getDefiningOp<LoopOp>();
  if (!loop || !loop.isReduction() || value.getType().isInteger(1))
    return {};
  unsigned number = cast<OpResult>(value).getResultNumber();
  Block &combiner = loop.getCombine().front();
  auto sum = combiner.back().getOperand(number).getDefiningOp<AddOp>();
  Value own[] = {combiner.getArgument(number), combiner.getArgument(number + loop.getNumResults())};
  auto isOnlyAdded = [&](Value argument) {
    return argument.hasOneUse() && *argument.user_begin() == sum;
  };
  if (!sum || !sum->hasOneUse() || !llvm::all_of(own, isOnlyAdded) ||
      !isZero(loop.getInits()[number]))
    return {};
  return loop.getBody()->getTerminator()->getOperand(number);
}

namespace {

struct Factor {
  Value value;
  bool divides;
};
using Factors = SmallVector<Factor, 2>;

/// One of the terms that are added. One that does not move along both axes has no right factor, and
/// is summed as it is.
struct Product {
  Values depth;    ///< The axes that it is summed over.
  Factors outside; ///< These are the same along the whole depth, and multiply the sum.
  bool isNegated = false;
  /// Each of these passes the term on, or else a zero.
  SmallVector<SelectOp, 1> masks = {};
  Factors left = {}, right = {};
};

class SumRewriter {
public:
  SumRewriter(Value sum, const Dependence &dependence, uint64_t row, uint64_t column)
      : sum(sum), loop(sum.getDefiningOp<LoopOp>()), dependence(dependence), row(row),
        column(column), b(loop) {}

  /// Whether the sum has a contraction with that row and that column.
  bool plan();
  void rewrite();

private:
  bool movesBoth(Value value) const {
    return dependence.of(value) & row && dependence.of(value) & column;
  }
  bool isOutside(Value value) const { return !(dependence.of(value) & Dependence::onInner); }
  bool addTerms(Value term, Product around);
  bool addProduct(Product product);
  void join(Product &product, const Factor &factor) const;
  bool addFactors(Factor factor, Product &product, Factors &inside);
  Value emitProduct(const Product &product);
  Value emitFactors(const Factors &factors, IRMapping &copies);
  Value emitOutside(Value value, Value isUsed);
  Value widen(Value value) {
    return value.getType() == sum.getType() ? value : CastOp::create(b, sum.getType(), value);
  }

  Value sum;
  LoopOp loop;
  const Dependence &dependence;
  uint64_t row, column;
  IndexBuilder b;
  SmallVector<Product, 1> products;
  int pieces = 0;
};

} // namespace

bool SumRewriter::plan() {
  if (!addTerms(findTerm(sum), {Values(loop.getAxes()), {}}))
    return false;
  auto count = llvm::count_if(products, [](const Product &each) { return !each.right.empty(); });
  return count > 0 && count <= mostInSum;
}

bool SumRewriter::addTerms(Value term, Product around) {
  Operation *op = term.getDefiningOp();
  if (++pieces > mostPieces)
    return false;
  if (!movesBoth(term) || isOutside(term)) {
    around.left = {{term, false}};
    return addProduct(around);
  }
  if (isa_and_present<AddOp, SubOp>(op)) {
    Product second = around;
    second.isNegated ^= isa<SubOp>(op);
    return addTerms(op->getOperand(0), around) && addTerms(op->getOperand(1), second);
  }
  if (isa_and_present<MulOp, DivOp>(op))
    for (unsigned side : {1, 0})
      if (isOutside(op->getOperand(side)) && (side || isa<MulOp>(op))) {
        around.outside.push_back({op->getOperand(side), isa<DivOp>(op)});
        return addTerms(op->getOperand(1 - side), around);
      }
  if (auto select = dyn_cast_if_present<SelectOp>(op);
      select && !(dependence.of(select.getCondition()) & (row | column)) &&
      around.outside.empty() && isZero(select.getIfTrue()) != isZero(select.getIfFalse())) {
    around.masks.push_back(select);
    return addTerms(isZero(select.getIfTrue()) ? select.getIfFalse() : select.getIfTrue(), around);
  }
  if (Value inner = findTerm(term); inner && findRectangularAxes(op)) {
    llvm::append_range(around.depth, axesOf(op));
    return addTerms(inner, around);
  }
  Factors inside;
  if (!addFactors({term, false}, around, inside))
    return false;
  for (auto [side, axis] : {std::pair(&around.left, row), {&around.right, column}}) {
    const Factor *first = llvm::find_if(inside, [&](const Factor &factor) {
      return !factor.divides && dependence.of(factor.value) & axis;
    });
    if (first == inside.end())
      return false;
    side->push_back(*first);
    inside.erase(first);
  }
  for (const Factor &factor : inside)
    join(around, factor);
  return addProduct(around);
}

/// A factor that moves along neither the row nor the column goes to a side that has its axes.
void SumRewriter::join(Product &product, const Factor &factor) const {
  uint64_t own = dependence.of(factor.value);
  auto covers = [&](const Factors &side) { return !(own & ~dependence.of(side.front().value)); };
  bool goesLeft = product.right.empty() || own & row ||
                  (!(own & column) && covers(product.left) && !covers(product.right));
  (goesLeft ? product.left : product.right).push_back(factor);
}

bool SumRewriter::addProduct(Product product) {
  for (const Factor &factor : std::exchange(product.outside, {}))
    if (isa<IntegerType>(sum.getType()) || (!product.right.empty() && movesBoth(factor.value)))
      product.outside.push_back(factor);
    else
      join(product, factor);
  // Such a factor would multiply the zeros too.
  if (!product.masks.empty() && !product.outside.empty() && !isa<IntegerType>(sum.getType()))
    return false;
  products.push_back(product);
  return true;
}

bool SumRewriter::addFactors(Factor factor, Product &product, Factors &inside) {
  if (++pieces > mostPieces)
    return false;
  if (isOutside(factor.value) || !movesBoth(factor.value)) {
    (isOutside(factor.value) ? product.outside : inside).push_back(factor);
    return true;
  }
  Operation *op = factor.value.getDefiningOp();
  auto addOperand = [&](unsigned number, bool inverts) {
    return addFactors({op->getOperand(number), factor.divides != inverts}, product, inside);
  };
  if (isa_and_present<MulOp, DivOp>(op))
    return addOperand(0, false) && addOperand(1, isa<DivOp>(op));
  product.isNegated ^= isa_and_present<NegOp>(op);
  // Halves are computed in f32, so widening a product of them changes nothing.
  bool widensHalf = isa_and_present<CastOp>(op) && isHalf(op->getOperand(0).getType()) &&
                    factor.value.getType().isF32();
  return (widensHalf || isa_and_present<NegOp>(op)) && addOperand(0, false);
}

void SumRewriter::rewrite() {
  Value total;
  for (const Product &product : products) {
    Value own = emitProduct(product);
    total = total ? AddOp::create(b, total, own) : own;
  }
  sum.replaceAllUsesWith(total);
  // The loop may stay for its other results, and need not compute this term for them.
  unsigned number = cast<OpResult>(sum).getResultNumber();
  loop.getBody()->getTerminator()->setOperand(number, loop.getInits()[number]);
}

Value SumRewriter::emitProduct(const Product &product) {
  Axes axes = axesLike(product.depth);
  Type type = sum.getType();
  auto fill = [&](ValueRange own) {
    IRMapping copies;
    copies.map(product.depth, own);
    Values factors{emitFactors(product.left, copies)};
    if (!product.right.empty())
      factors.push_back(emitFactors(product.right, copies));
    if (product.isNegated)
      factors.back() = NegOp::create(b, factors.back());
    for (SelectOp mask : product.masks)
      for (Value &factor : factors) {
        Value condition = copySlice(b, mask.getCondition(), loop, copies)[0];
        Value zero = ConstantOp::create(b, type, b.getI64IntegerAttr(0));
        factor = isZero(mask.getIfTrue()) ? SelectOp::create(b, condition, zero, factor)
                                          : SelectOp::create(b, condition, factor, zero);
      }
    return factors;
  };
  Value total = product.right.empty()
                    ? buildReduction(b, axes, Combiner::Add, type, fill).getResult(0)
                    : buildContract(b, axes, type, fill).getResult();
  if (product.outside.empty())
    return total;

  // A sum of no terms is 0 even if its scale is infinite, and a sum is never -0.
  Value hasTerms = valueOf(b, areNonEmpty(product.depth));
  for (const Factor &factor : llvm::reverse(product.outside)) {
    Value scale = widen(emitOutside(factor.value, hasTerms));
    total = factor.divides ? Value(DivOp::create(b, total, scale)) : MulOp::create(b, total, scale);
  }
  Value zero = ConstantOp::create(b, type, b.getI64IntegerAttr(0));
  return SelectOp::create(b, hasTerms, AddOp::create(b, zero, total), zero);
}

Value SumRewriter::emitFactors(const Factors &factors, IRMapping &copies) {
  Value product;
  for (const Factor &factor : factors) {
    Value own = widen(copySlice(b, factor.value, loop, copies)[0]);
    if (!product)
      product = own;
    else
      product =
          factor.divides ? Value(DivOp::create(b, product, own)) : MulOp::create(b, product, own);
  }
  return product;
}

/// The range of a load is not checked if its loop is empty, so outside that loop it is masked.
Value SumRewriter::emitOutside(Value value, Value isUsed) {
  IRMapping copies;
  for (Operation *op : sliceOf(value, loop))
    if (auto read = dyn_cast<GetOp>(b.clone(*op, copies))) {
      IndexBuilder before(read);
      read.getMaskMutable().assign(read.getMask() ? before(read.getMask()) & isUsed : isUsed);
    }
  return copies.lookupOrDefault(value);
}

/// Tries the innermost axes first, since those are the likeliest to be dense.
static bool rewriteSum(Value sum, ValueRange axes, const Dependence &dependence) {
  for (size_t column = axes.size(); column-- > 0;)
    for (size_t row = column; row-- > 0;) {
      SumRewriter rewriter(sum, dependence, dependence.of(axes[row]), dependence.of(axes[column]));
      if (rewriter.plan()) {
        rewriter.rewrite();
        return true;
      }
    }
  return false;
}

/// A factor that is only widened keeps its own dtype.
static void narrowFactors(ContractOp contract) {
  for (OpOperand &factor : contract.getBody()->getTerminator()->getOpOperands())
    if (auto cast = factor.get().getDefiningOp<CastOp>();
        cast && cast.getType() == contract.getType() &&
        cast.getInput().getType() != cast.getType() && !cast.getInput().getType().isIndex())
      factor.set(cast.getInput());
}

/// Gives each result that is combined without the others a reduction of its own. Beside a
/// contraction, that lets a sum which depends on fewer axes, such as a norm, be computed fewer
/// times.
static void separateResults(LoopOp loop) {
  Block &combiner = loop.getCombine().front();
  IndexBuilder b(loop);
  for (OpResult result : loop->getResults()) {
    unsigned number = result.getResultNumber();
    Value combined = combiner.back().getOperand(number);
    Values own{combiner.getArgument(number), combiner.getArgument(number + loop.getNumResults())};
    Operation *op = combined.getDefiningOp();
    auto isOnlyCombined = [&](Value each) { return each.hasOneUse() && *each.user_begin() == op; };
    if (result.use_empty() || !isa_and_present<AddOp, MulOp, MinOp, MaxOp>(op) ||
        !op->hasOneUse() || !llvm::all_of(own, isOnlyCombined))
      continue;
    OpOperand &term = loop.getBody()->getTerminator()->getOpOperand(number);
    IRMapping copies;
    LoopOp alone = buildLoop(b, axesLike(loop.getAxes()), loop.getInits()[number],
                             [&](ValueRange axes, ValueRange) {
                               copies.map(loop.getAxes(), axes);
                               return copySlice(b, term.get(), loop, copies);
                             });
    Block *block = b.createBlock(&alone.getCombine(), {}, ValueRange(own).getTypes(),
                                 {b.getLoc(), b.getLoc()});
    copies.map(own, block->getArguments());
    YieldOp::create(b, b.clone(*op, copies)->getResults());
    b.setInsertionPoint(loop);
    result.replaceAllUsesWith(alone.getResult(0));
    term.set(loop.getInits()[number]);
  }
}

/// Returns whether it has replaced a sum of the loop.
static bool rewriteOneSum(LoopOp loop) {
  for (Value sum : loop.getResults()) {
    Value term = sum.use_empty() ? Value() : findTerm(sum);
    if (!term || !isa_and_present<AddOp, SubOp, MulOp, DivOp, NegOp, CastOp, SelectOp, LoopOp>(
                     term.getDefiningOp()))
      continue;
    std::optional<Values> axes = findRectangularAxes(loop);
    if (!axes || axes->size() < 2 || std::ssize(collect<ContractOp>(rootOf(loop))) >= mostInRoot)
      return false;
    DenseSet<Value> tableAxes = findTableAxes(rootOf(loop));
    llvm::erase_if(*axes, [&](Value axis) { return tableAxes.contains(axis); });
    if (rewriteSum(sum, *axes, Dependence(rootOf(loop), *axes, loop)))
      return true;
  }
  return false;
}

/// Outer sums go first, so that a sum of sums becomes one contraction.
static void findIn(Block &body) {
  for (auto op = body.begin(); op != body.end();) {
    auto loop = dyn_cast<LoopOp>(*op);
    Operation *previous = op->getPrevNode();
    if (loop && rewriteOneSum(loop)) {
      separateResults(loop);
      if (loop->use_empty())
        loop.erase();
      op = previous ? std::next(previous->getIterator()) : body.begin();
      continue;
    }
    if (isLoop(&*op))
      findIn(op->getRegion(0).front());
    ++op;
  }
}

void findContractions(LoopOp root) {
  findIn(*root.getBody());
  root.walk(narrowFactors);
  eraseUnused(root);
}

namespace {

struct FindContractionsPass : impl::FindContractionsBase<FindContractionsPass> {
  void runOnOperation() override { llvm::for_each(rootsIn(getOperation()), findContractions); }
};

} // namespace
} // namespace opsmith
