// To show that a polynomial is not negative, replace its innermost axis by the end of that axis's
// range at which the polynomial is least, and go on until a number is left.
//
// Take `%out[%i * %w + %j]`, for `%j < %w`. A later iteration has its own axes i' and j', with
// i' >= i + 1. The two subscripts differ by
//
//   i' * w + j' - i * w - j   >=   i' * w - i * w - (w - 1)   >=   w - (w - 1)   =   1,
//
// so the iterations never meet. A loaded value has no bounds, and gives a proof only if it cancels.
#include "dialects/analysis/Inequalities.h"
#include "dialects/analysis/Polynomial.h"
#include <numeric>

using namespace mlir;

namespace opsmith {
namespace {

class Prover {
public:
  explicit Prover(const TwoIterations &iterations = {}) : iterations(iterations) {}

  /// Multiplies the expression out. With `isLater`, its leaves have the values of the later of the
  /// two iterations.
  Polynomial expand(const Expr &expr, bool isLater = false);
  bool isNonNegative(const Polynomial &polynomial);
  bool differ(const Expr &earlier, const Expr &later);

private:
  struct Atom {
    Expr expr;
    bool isLater;
    /// An atom's bounds have only atoms of a lower rank.
    std::tuple<size_t, bool, size_t> rank;
  };

  bool varies(Value value);
  bool mayWrap(const Polynomial &polynomial) const;
  bool holdsAtBound(unsigned number, bool isLower,
                    function_ref<bool(const Polynomial &bound)> holds);

  TwoIterations iterations;
  SmallVector<Atom, 0> atoms;
  DenseMap<Value, bool> varying;
  /// A proof about a subscript takes about ten steps. Each `min` or `max` may double the search.
  int stepsLeft = 400;
};

} // namespace

/// Whether the two iterations may give the value different values.
bool Prover::varies(Value value) {
  if (!Variables(iterations.scope).contains(value) || llvm::is_contained(iterations.fixed, value))
    return false;
  if (auto known = varying.find(value); known != varying.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  auto load = dyn_cast_or_null<LoadOp>(op);
  bool result = !op || op->getNumRegions() || --stepsLeft < 0 ||
                (load && op->getParentOfType<DefOp>().getTensor(load.getTensor()).isWritten()) ||
                llvm::any_of(op->getOperands(), [&](Value operand) { return varies(operand); });
  return varying[value] = result;
}

static size_t heightOf(const Expr &expr) {
  size_t height = 0;
  for (const Expr &operand : expr.getOperands())
    height = std::max(height, heightOf(operand) + 1);
  return height;
}

static size_t depthOf(Value value) {
  size_t depth = 0;
  for (Operation *op = value.getParentBlock()->getParentOp(); op; op = op->getParentOp())
    depth += 2;
  return depth + !isa<BlockArgument>(value);
}

Polynomial Prover::expand(const Expr &expr, bool isLater) {
  return Polynomial::of(expr, [&](const Expr &part) {
    bool isOwn = isLater && part.hasLeaf([&](Value leaf) { return varies(leaf); });
    for (auto [number, atom] : llvm::enumerate(atoms))
      if (atom.expr == part && atom.isLater == isOwn)
        return static_cast<unsigned>(number);
    size_t depth = 0;
    for (Value leaf : part.getLeaves())
      depth = std::max(depth, depthOf(leaf));
    atoms.push_back({part, isOwn, {depth, isOwn, heightOf(part)}});
    return static_cast<unsigned>(atoms.size() - 1);
  });
}

static bool isSize(Value value) {
  auto def = value && isa<BlockArgument>(value)
                 ? dyn_cast<DefOp>(value.getParentBlock()->getParentOp())
                 : DefOp();
  return def && (isPackSize(value) || isDimension(def, Expr(value)));
}

bool Prover::holdsAtBound(unsigned number, bool isLower,
                          function_ref<bool(const Polynomial &)> holds) {
  auto [expr, isLater, rank] = Atom(atoms[number]);
  auto holdsAt = [&](const Expr &bound) { return holds(expand(bound, isLater)); };
  Value leaf = expr.getValue();
  if (leaf && leaf == iterations.axis && isLater && isLower && holds(expand(expr) + 1))
    return true;
  if (leaf && isAxis(leaf))
    return holdsAt(isLower ? rangeOf(leaf).low : extentOf(rangeOf(leaf).high) - 1);
  switch (expr.getKind()) {
  case ExprKind::Min:
  case ExprKind::Max:
    return expr.is(ExprKind::Max) == isLower ? llvm::any_of(expr.getOperands(), holdsAt)
                                             : llvm::all_of(expr.getOperands(), holdsAt);
  case ExprKind::Mod:
    return holdsAt(isLower ? 0 : expr[1] - 1);
  case ExprKind::FloorDiv:
    return isNonNegative(expand(expr[0], isLater)) && holdsAt(isLower ? 0 : expr[0]);
  default:
    return isLower && (expr.is(ExprKind::Abs) || isSize(leaf)) && holds(0);
  }
}

bool Prover::isNonNegative(const Polynomial &polynomial) {
  if (std::optional<int64_t> number = polynomial.getConstant())
    return *number >= 0;
  if (!polynomial.isValid() || --stepsLeft < 0)
    return false;
  std::optional<unsigned> innermost;
  for (const auto &[product, coefficient] : polynomial.getTerms())
    for (unsigned number : product)
      if (!innermost || atoms[number].rank > atoms[*innermost].rank)
        innermost = number;
  auto [slope, rest] = polynomial.divide(Polynomial::atom(*innermost));
  auto holds = [&](const Polynomial &bound) { return isNonNegative(slope * bound + rest); };
  if (isNonNegative(slope))
    return holdsAtBound(*innermost, /*isLower=*/true, holds);
  return isNonNegative(slope * -1) && holdsAtBound(*innermost, /*isLower=*/false, holds);
}

/// Whether the polynomial is never a multiple of the modulus, as `2 * i - 2 * j + 1` is never even.
/// With a modulus of 0, that says that it is never 0.
static bool isNeverMultiple(const Polynomial &polynomial, int64_t modulus) {
  int64_t constant = 0;
  for (const auto &[product, coefficient] : polynomial.getTerms())
    if (product.empty())
      constant = coefficient;
    else
      modulus = std::gcd(modulus, coefficient);
  return polynomial.isValid() && (modulus ? constant % modulus : constant) != 0;
}

/// Whether a polynomial that is not 0 could still wrap to 0. Arithmetic on loaded values wraps at
/// 64 bits. So a loaded value times an axis, or times a number that is no power of two, can come to
/// anything.
bool Prover::mayWrap(const Polynomial &polynomial) const {
  auto isData = [&](unsigned number) {
    return atoms[number].expr.hasLeaf([](Value leaf) {
      return !isAxis(leaf) && !isa<DefOp>(leaf.getParentBlock()->getParentOp());
    });
  };
  return llvm::any_of(polynomial.getTerms(), [&](const auto &term) {
    return llvm::any_of(term.first, isData) &&
           (term.first.size() > 1 || !llvm::isPowerOf2_64(std::abs(term.second)));
  });
}

bool Prover::differ(const Expr &earlier, const Expr &later) {
  // Two buffers that take turns, as `%t mod 2` and `(%t + 1) mod 2` do.
  if (earlier.is(ExprKind::Mod) && later.is(ExprKind::Mod) && earlier[1] == later[1] &&
      later[1].is(ExprKind::Constant) && later[1].getNumber() > 0)
    return isNeverMultiple(expand(later[0], /*isLater=*/true) - expand(earlier[0]),
                           later[1].getNumber());
  Polynomial distance = expand(later, /*isLater=*/true) - expand(earlier);
  return !mayWrap(distance) && (isNeverMultiple(distance, 0) || isNonNegative(distance - 1) ||
                                isNonNegative(distance * -1 - 1));
}

bool isSurelyAtLeast(const Expr &index, const Expr &bound) {
  Prover prover;
  return prover.isNonNegative(prover.expand(index) - prover.expand(bound));
}

bool isSurelyIn(const Expr &index, const AxisRange &range) {
  return isSurelyAtLeast(index, range.low) && isSurelyAtLeast(extentOf(range.high) - 1, index);
}

bool areSurelyInside(ArrayRef<Subscript> subscripts) {
  return llvm::all_of(subscripts, [](const Subscript &part) {
    return part.spans() ||
           (!part.extent.isPack() && isSurelyIn(part.index, AxisRange::upTo(part.extent)));
  });
}

/// Whether one pair of subscripts is sure to differ. A computed index into a pack, such as
/// `%p - %before`, is passed over, since it stands for several numbers.
static bool differSomewhere(ArrayRef<Subscript> earlier, ArrayRef<Subscript> later,
                            const TwoIterations &iterations) {
  return llvm::any_of(llvm::zip(earlier, later), [&](const auto &pair) {
    const auto &[own, its] = pair;
    return own.isAlike(its) && (!own.extent.isPack() || (own.spans() && its.spans())) &&
           Prover(iterations).differ(own.index, its.index);
  });
}

bool neverMeet(ArrayRef<Subscript> first, ArrayRef<Subscript> second,
               const TwoIterations &iterations) {
  return differSomewhere(first, second, iterations) &&
         (!iterations.scope || differSomewhere(second, first, iterations));
}

} // namespace opsmith
