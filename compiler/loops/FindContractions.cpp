// Puts the many ways of writing a sum of products into one form, the `contract`.
//
//   %t = loop reduce(%p) {                       %t = contract (%p) {
//     yield %a[%i, %p] * %b[%p, %j] * %s    =>     yield %a[%i, %p], %b[%p, %j] * %s
//   } combine add                                }
//
// It looks for two axes around the sum, a *row* and a *column*, and takes the term apart only where
// it depends on both:
//
// - A sum of such terms is a contraction for each, and a sum of sums is one over all their axes. A
//   sum that is divided stays a sum of its own, so that a mean of no terms is still NaN.
// - Each factor or divisor joins the left factor or the right one. The right one is preferred,
//   since a CPU copies its tiles anyway.
// - A factor that is the same for all terms can multiply the sum instead. That is exact for
//   integers. For floats it would turn some NaNs into infinities, so it is done only for a factor
//   that depends on both the row and the column, and so can join neither side.
// - A term that a `select` replaces by zero masks both factors, if its condition depends on neither
//   the row nor the column. A condition that depends on one of them, such as a test for the border
//   of an image, can mask only that side. That lets `0 * inf` into the sum, so a sum that comes out
//   as NaN is computed again as it was written.
//
// A term such as `abs(a[i, p] - b[p, j])` is no product, and its sum stays as it is.
#include "compiler/loops/FindContractions.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Factors.h"
#include "compiler/loops/Masks.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FINDCONTRACTIONS
#include "compiler/Passes.h.inc"

/// At most this many ops of a term are taken apart.
constexpr int mostOps = 32;
/// Each contraction is several nests to compile, and may take scratch. So a sum becomes only this
/// many, and once a root has that many, its other sums stay as they are.
constexpr int mostInSum = 4, mostInRoot = 16;

/// The op that combines one result of a reduction, or null if that takes more than one op, or
/// involves another result.
static Operation *findCombiningOp(LoopOp loop, unsigned number) {
  Block &combiner = loop.getCombine().front();
  Operation *op = combiner.back().getOperand(number).getDefiningOp();
  Value own[] = {combiner.getArgument(number), combiner.getArgument(number + loop.getNumResults())};
  auto isOnlyCombined = [&](Value each) { return each.hasOneUse() && *each.user_begin() == op; };
  return op && op->hasOneUse() && llvm::all_of(own, isOnlyCombined) ? op : nullptr;
}

/// The term of a reduction's result that `Op` combines, starting from a value that `isIdentity`.
template <typename Op>
static Value findTermOf(Value value, bool (*isIdentity)(Value)) {
  auto loop = value.getDefiningOp<LoopOp>();
  if (!loop || !loop.isReduction() || value.getType().isInteger(1))
    return {};
  unsigned number = cast<OpResult>(value).getResultNumber();
  if (!isa_and_present<Op>(findCombiningOp(loop, number)) || !isIdentity(loop.getInits()[number]))
    return {};
  return loop.getBody()->getTerminator()->getOperand(number);
}

bool isMinusInfinity(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  return constant &&
         literalValue(constant.getValue()) == -std::numeric_limits<long double>::infinity();
}

Value findTerm(Value value) { return findTermOf<AddOp>(value, isZero); }
Value findGreatestTerm(Value value) { return findTermOf<MaxOp>(value, isMinusInfinity); }

namespace {

struct Factor {
  Value value;
  bool divides, isConjugated;
  size_t masks; ///< How many of the product's masks apply to it, counted from the outermost.
};
using Factors = SmallVector<Factor, 2>;

/// One of the terms that are added. One that does not move along both axes has no right factor, and
/// is summed as it is.
struct Product {
  Values depth; ///< The axes that it is summed over.
  bool isNegated = false, isConjugated = false;
  /// Each of these passes the term on, or else a zero.
  SmallVector<SelectOp, 1> masks = {};
  /// All its factors, from the outside in. The first `shared` of them multiply a whole sum or
  /// `select` that the product is in.
  Factors factors = {};
  size_t shared = 0;
  /// Where the factors go. Those `outside` are the same along the depth, and multiply the sum.
  Factors left = {}, right = {}, outside = {};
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
  bool needsSplitting(Value value) const { return movesBoth(value) && !isOutside(value); }
  bool addTerms(Value term, Product product);
  bool addFactors(Value value, bool divides, Product &product);
  bool addProduct(Product product);
  void join(Product &product, const Factor &factor) const;
  Value emitProduct(const Product &product);
  Value emitSide(const Factors &factors, ArrayRef<SelectOp> masks, uint64_t otherSide,
                 IRMapping &copies);
  Value redoIfNan(Value total);
  Value apply(Value product, const Factor &factor, Value value);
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
  int visited = 0;
};

} // namespace

bool SumRewriter::plan() {
  if (!addTerms(findTerm(sum), {Values(loop.getAxes())}))
    return false;
  auto count = llvm::count_if(products, [](const Product &each) { return !each.right.empty(); });
  return count > 0 && count <= mostInSum;
}

/// `product` has what lies between the term and the sum: factors, signs, masks and inner sums.
bool SumRewriter::addTerms(Value term, Product product) {
  if (!needsSplitting(term))
    return addFactors(term, /*divides=*/false, product) && addProduct(product);
  if (++visited > mostOps)
    return false;
  Operation *op = term.getDefiningOp();
  if (isa_and_present<MulOp, DivOp>(op)) {
    unsigned next =
        isa<MulOp>(op) && !needsSplitting(op->getOperand(0)) && needsSplitting(op->getOperand(1));
    return addFactors(op->getOperand(1 - next), isa<DivOp>(op), product) &&
           addTerms(op->getOperand(next), product);
  }
  if (isa_and_present<NegOp, ConjOp>(op) || widensHalf(op)) {
    product.isNegated ^= isa<NegOp>(op);
    product.isConjugated ^= isa<ConjOp>(op);
    return addTerms(op->getOperand(0), product);
  }
  product.shared = product.factors.size();
  if (isa_and_present<AddOp, SubOp>(op)) {
    Product second = product;
    second.isNegated ^= isa<SubOp>(op);
    return addTerms(op->getOperand(0), product) && addTerms(op->getOperand(1), second);
  }
  if (auto select = dyn_cast_if_present<SelectOp>(op);
      select && !movesBoth(select.getCondition()) &&
      isZero(select.getIfTrue()) != isZero(select.getIfFalse())) {
    product.masks.push_back(select);
    return addTerms(isZero(select.getIfTrue()) ? select.getIfFalse() : select.getIfTrue(), product);
  }
  Value inner = findTerm(term);
  if (!inner || term.getType() != sum.getType() || !findRectangularAxes(op) ||
      llvm::any_of(product.factors, std::mem_fn(&Factor::divides)))
    return false;
  llvm::append_range(product.depth, axesOf(op));
  return addTerms(inner, product);
}

bool SumRewriter::addFactors(Value value, bool divides, Product &product) {
  FactorList own =
      splitProduct(value, [&](Value part) { return ++visited <= mostOps && needsSplitting(part); });
  product.isNegated ^= own.isNegated;
  for (const FactorList::Factor &factor : llvm::reverse(own.list)) {
    if (needsSplitting(factor.value))
      return false;
    product.factors.push_back(
        {factor.value, divides != factor.divides, product.isConjugated, product.masks.size()});
  }
  return visited <= mostOps;
}

/// Deals the product's factors to the left side, the right side and the outside. Each side starts
/// with a factor that is not `shared`. So `(a[i, p] - b[p, j]) * c[i, p]` is not multiplied out
/// into two sums, which could cancel.
bool SumRewriter::addProduct(Product product) {
  Factors rest(llvm::reverse(product.factors));
  auto findLeader = [&](uint64_t axis) {
    Factor *own = rest.end() - product.shared;
    Factor *found = std::find_if(rest.begin(), own, [&](const Factor &factor) {
      return !factor.divides && !isOutside(factor.value) && dependence.of(factor.value) & axis;
    });
    return found == own ? nullptr : found;
  };
  auto lead = [&](Factors &side, Factor *leader) {
    side.push_back(*leader);
    rest.erase(leader);
  };
  if (findLeader(row) && findLeader(column)) {
    lead(product.left, findLeader(row));
    lead(product.right, findLeader(column));
  } else {
    uint64_t moved = 0;
    for (const Factor &factor : rest)
      moved |= isOutside(factor.value) ? 0 : dependence.of(factor.value);
    if (moved & row && moved & column)
      return false;
    lead(product.left, rest.begin());
  }
  bool isExact = isa<IntegerType>(sum.getType());
  for (const Factor &factor : rest) {
    bool staysOutside =
        isOutside(factor.value) && (isExact || (!product.right.empty() && movesBoth(factor.value)));
    if (!staysOutside)
      join(product, factor);
    else if (factor.masks && !isExact)
      return false; // Outside, it would multiply the zeros that replace it.
    else
      product.outside.push_back(factor);
  }
  products.push_back(product);
  return true;
}

/// A factor that moves along neither the row nor the column goes to a side that has its axes.
void SumRewriter::join(Product &product, const Factor &factor) const {
  uint64_t own = dependence.of(factor.value);
  auto covers = [&](const Factors &side) { return !(own & ~dependence.of(side.front().value)); };
  bool goesLeft = product.right.empty() || own & row ||
                  (!(own & column) && covers(product.left) && !covers(product.right));
  (goesLeft ? product.left : product.right).push_back(factor);
}

void SumRewriter::rewrite() {
  Value total;
  for (const Product &product : products) {
    Value own = emitProduct(product);
    total = total ? AddOp::create(b, total, own) : own;
  }
  auto masksOneSide = [&](const Product &product) {
    return !product.right.empty() && llvm::any_of(product.masks, [&](SelectOp mask) {
      return dependence.of(mask.getCondition()) & (row | column);
    });
  };
  if (!isa<IntegerType>(sum.getType()) && llvm::any_of(products, masksOneSide))
    total = redoIfNan(total);
  sum.replaceAllUsesWith(total);
  // The loop may stay for its other results, and need not compute this term for them.
  unsigned number = cast<OpResult>(sum).getResultNumber();
  loop.getBody()->getTerminator()->setOperand(number, loop.getInits()[number]);
}

/// Emits a `while` that runs once if the total is NaN.
Value SumRewriter::redoIfNan(Value total) {
  Value count = CompareOp::create(b, Comparison::Ne, total, total);
  count = CastOp::create(b, b.getIndexType(), CastOp::create(b, b.getI64Type(), count));
  auto emitTerm = [&](ValueRange own) {
    IRMapping copies;
    copies.map(loop.getAxes(), own);
    return copySlice(b, findTerm(sum), loop, copies);
  };
  auto redo = [&](ValueRange, ValueRange) {
    LoopOp again =
        buildReduction(b, axesLike(loop.getAxes()), Combiner::Add, sum.getType(), emitTerm);
    RepeatIfOp::create(b, ConstantOp::create(b, b.getI1Type(), b.getI64IntegerAttr(0)));
    return Values{again.getResult(0)};
  };
  Axis once{AxisKind::Sequential, AxisRange::upTo(Expr(count)), b.getLoc()};
  return buildLoop(b, once, total, redo).getResult(0);
}

Value SumRewriter::emitProduct(const Product &product) {
  Axes axes = axesLike(product.depth);
  Type type = sum.getType();
  auto fill = [&](ValueRange own) {
    IRMapping copies;
    copies.map(product.depth, own);
    Values factors{
        emitSide(product.left, product.masks, product.right.empty() ? 0 : column, copies)};
    if (!product.right.empty())
      factors.push_back(emitSide(product.right, product.masks, row, copies));
    if (product.isNegated)
      factors.back() = NegOp::create(b, factors.back());
    return factors;
  };
  Value total = product.right.empty()
                    ? buildReduction(b, axes, Combiner::Add, type, fill).getResult(0)
                    : buildContract(b, axes, type, fill).getResult();
  if (product.outside.empty())
    return total;

  // A sum of no terms is 0 even if its scale is infinite, and a sum is never -0.
  Value hasTerms = valueOf(b, areNonEmpty(product.depth));
  for (const Factor &factor : product.outside)
    total = apply(total, factor, emitOutside(factor.value, hasTerms));
  Value zero = ConstantOp::create(b, type, b.getI64IntegerAttr(0));
  return SelectOp::create(b, hasTerms, AddOp::create(b, zero, total), zero);
}

/// Multiplies one side's factors from the inside out, with each mask where the term had it. It
/// leaves out the masks that move along the other side's axis.
Value SumRewriter::emitSide(const Factors &factors, ArrayRef<SelectOp> masks, uint64_t otherSide,
                            IRMapping &copies) {
  Value product;
  for (size_t level = masks.size();; --level) {
    for (const Factor &factor : factors)
      if (factor.masks == level)
        product = apply(product, factor, copySlice(b, factor.value, loop, copies)[0]);
    if (level == 0)
      return product;
    SelectOp mask = masks[level - 1];
    if (dependence.of(mask.getCondition()) & otherSide)
      continue;
    Value condition = copySlice(b, mask.getCondition(), loop, copies)[0];
    Value zero = ConstantOp::create(b, sum.getType(), b.getI64IntegerAttr(0));
    product = isZero(mask.getIfTrue()) ? SelectOp::create(b, condition, zero, product)
                                       : SelectOp::create(b, condition, product, zero);
  }
}

/// Multiplies or divides a product, which is null at first, by `value`: a copy of the factor.
Value SumRewriter::apply(Value product, const Factor &factor, Value value) {
  value = widen(value);
  if (factor.isConjugated && isa<ComplexType>(value.getType()))
    value = ConjOp::create(b, value);
  if (!product)
    return value;
  return factor.divides ? Value(DivOp::create(b, product, value))
                        : MulOp::create(b, product, value);
}

/// The range of a load is not checked if its loop is empty, so outside that loop it is masked.
Value SumRewriter::emitOutside(Value value, Value isUsed) {
  IRMapping copies;
  for (Operation *op : sliceOf(value, loop))
    if (auto read = dyn_cast<GetOp>(b.clone(*op, copies))) {
      narrowMask(read, isUsed);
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

/// Has the contraction yield `x` in place of `cast x`, since `contract` casts its factors itself.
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
    Operation *op = findCombiningOp(loop, number);
    if (result.use_empty() || !isa_and_present<AddOp, MulOp, MinOp, MaxOp>(op))
      continue;
    Values own{combiner.getArgument(number), combiner.getArgument(number + loop.getNumResults())};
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

/// Tells `explain` of a sum that reads two tensors as a matrix product does, and is no contraction.
static void noteMiss(LoopOp loop) {
  std::optional<Values> axes = findRectangularAxes(loop);
  if (!axes || !loop.isReduction() || llvm::none_of(loop.getResults(), findTerm))
    return;
  Dependence dependence(rootOf(loop), *axes, loop);
  SmallVector<uint64_t> moves;
  for (GetOp read : loop.getBody()->getOps<GetOp>())
    if (uint64_t own = dependence.of(read.getResult()); own & Dependence::onInner)
      moves.push_back(own);
  for (uint64_t left : moves)
    if (llvm::any_of(moves, [&](uint64_t right) { return left & ~right && right & ~left; }))
      return tag(
          loop, Tag::Miss,
          "the sum pairs rows with columns as a matrix product does, but is not tiled like "
          "one, since its term is no product of a row's factor and a column's\n"
          "if you can, multiply the term out, as (a - b) ** 2 becomes a * a - 2 * a * b + b * b, "
          "which rounds differently; and apply a condition to one factor, not to the product");
}

/// Returns whether it has replaced a sum of the loop.
static bool rewriteOneSum(LoopOp loop, Ranges ranges = Ranges::Rectangular) {
  for (Value sum : loop.getResults()) {
    Value term = sum.use_empty() ? Value() : findTerm(sum);
    if (!term ||
        !isa_and_present<AddOp, SubOp, MulOp, DivOp, NegOp, ConjOp, CastOp, SelectOp, LoopOp>(
            term.getDefiningOp()))
      continue;
    std::optional<Values> axes = findRectangularAxes(loop, ranges);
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
static void findIn(Block &body, Ranges ranges) {
  for (auto op = body.begin(); op != body.end();) {
    auto loop = dyn_cast<LoopOp>(*op);
    Operation *previous = op->getPrevNode();
    if (loop && rewriteOneSum(loop, ranges)) {
      separateResults(loop);
      if (loop->use_empty())
        loop.erase();
      op = previous ? std::next(previous->getIterator()) : body.begin();
      continue;
    }
    if (isLoop(&*op))
      findIn(op->getRegion(0).front(), ranges);
    ++op;
  }
}

bool isSumOverSeveralAxes(LoopOp loop) {
  return loop.getAxes().size() > 1 && loop.getNumResults() == 1 && findTerm(loop.getResult(0)) &&
         findRectangularAxes(loop);
}

/// Tries each axis as the outer one, and keeps the first nesting whose inner sum is a contraction.
static void nestSum(LoopOp loop) {
  IndexBuilder b(loop);
  Value sum = loop.getResult(0);
  for (Value axis : llvm::reverse(loop.getAxes())) {
    Values others(loop.getAxes());
    llvm::erase(others, axis);
    IRMapping copies;
    LoopOp inner;
    auto emitTerm = [&](ValueRange own) {
      copies.map(others, own);
      return copySlice(b, findTerm(sum), loop, copies);
    };
    LoopOp outer =
        buildReduction(b, axesLike(axis), Combiner::Add, sum.getType(), [&](ValueRange own) {
          copies.map(axis, own[0]);
          inner = buildReduction(b, axesLike(others), Combiner::Add, sum.getType(), emitTerm);
          return Values{inner.getResult(0)};
        });
    if (rewriteOneSum(inner)) {
      sum.replaceAllUsesWith(outer.getResult(0));
      return loop.erase();
    }
    outer.erase();
  }
}

void nestSums(LoopOp root) {
  for (LoopOp loop : collect<LoopOp>(root))
    if (isSumOverSeveralAxes(loop))
      nestSum(loop);
  eraseUnused(root);
}

void findContractions(LoopOp root, Ranges ranges) {
  findIn(*root.getBody(), ranges);
  root.walk(narrowFactors);
  eraseUnused(root);
}

namespace {

struct FindContractionsPass : impl::FindContractionsBase<FindContractionsPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation()))
      if (collect<SweepOp>(root).empty())
        findContractions(root);
    if (isExplained(getOperation()))
      getOperation().walk(noteMiss);
  }
};

} // namespace
} // namespace opsmith
