// Generated code cuts a reduction into parts, and combines their terms and their results in any
// order. The identity goes into each part at least once. That gives what a plain loop would,
// provided that for all results `a`, `b` and `c`:
//
//   combine(identity, a) = a = combine(a, identity)
//   combine(a, b) = combine(b, a)
//   combine(combine(a, b), c) = combine(a, combine(b, c))
//
// and that a term `t`, on either side, counts the same as the result `combine(identity, t)`. The
// two need not be equal: with `sqrt(a * a + b * b)`, the term -3 gives the result 3.
//
// Many good combiners keep those laws only for the values that they really meet. Welford's divides
// by a count, which is never negative. So the terms are not drawn at random: they are what the
// reduction's own body yields when its loads give small numbers.
//
// Samples can show that a law is broken, but cannot prove that it holds.
#include "dialects/analysis/CombinerLaws.h"
#include "dialects/analysis/ScalarEvaluator.h"
#include <random>

using namespace mlir;

namespace opsmith {
namespace {

/// What a load may give. With four samples, about a quarter of the trials have a tie in each pair
/// of terms.
using Samples = SmallVector<long double, 8>;
constexpr int trials = 48;
/// A scalar of the op may be a limit or a modulus that the data is meant to stay below. So a region
/// is refused only if it fails with each of these values for its scalars.
constexpr int scalarSamples[] = {3, 100};
/// Relative to the largest float in a tuple. The loose one is for a region that divides or takes a
/// root or a logarithm: authors add a tiny number there, which bends the laws by about as much.
constexpr long double tightTolerance = 1.0e-13, looseTolerance = 1.0e-4;
/// The samples are aimed at no more thresholds than this.
constexpr size_t mostThresholds = 4;

/// One of each of the reduction's values.
using Tuple = SmallVector<Number, 4>;

class Trial {
public:
  Trial(ReduceOp reduce, int scalar);

  std::optional<std::string> findCounterexample();
  SmallVector<IdentityHazard> getHazards() const { return hazards; }

private:
  SmallVector<IdentityHazard> findHazards();
  SmallVector<Samples> chooseSamples();
  bool agree(const Tuple &first, const Tuple &second);
  std::optional<std::string> tryLaws(ArrayRef<Tuple> terms);
  Tuple drawTerm(int number);
  Number draw(Type type);
  Tuple combine(const Tuple &lhs, const Tuple &rhs);
  Number valueOf(Value value);
  std::optional<Number> evaluate(Operation &op);
  Tuple yielded(Block &block);
  DType dtypeIn(Type type) {
    return dtypeOf(concreteType(def, instance, type)).value_or(DTYPE_I64);
  }

  ReduceOp reduce;
  DefOp def;
  int scalar;
  Instance instance;
  Tuple identity;
  SmallVector<IdentityHazard> hazards;
  /// Whether the region has an op that is not defined for every number.
  bool isPartial;
  Samples samples = {2};
  std::minstd_rand random;
  DenseMap<Value, Number> values;
};

} // namespace

static bool isNan(Number number) { return std::isnan(number.real()) || std::isnan(number.imag()); }

static std::string show(const Tuple &tuple) {
  std::string text =
      llvm::join(llvm::map_range(tuple, [](Number each) { return describe(each, 9); }), ", ");
  return tuple.size() == 1 ? text : "(" + text + ")";
}

static std::string showCall(const std::string &lhs, const std::string &rhs) {
  return "combine(" + lhs + ", " + rhs + ")";
}

/// The dtype in which a generic region is tried: the one of the set that wraps and rounds least.
static DType roomiestOf(DTypeSet set) {
  for (DTypeSet preferred :
       {dtypes::floating, dtypes::complex, dtypes::between(DTYPE_I8, DTYPE_I64)})
    if (set & preferred)
      return membersOf(set & preferred).back();
  return membersOf(set).back();
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): a source must get the same verdict every time
Trial::Trial(ReduceOp reduce, int scalar)
    : reduce(reduce), def(reduce->getParentOfType<DefOp>()), scalar(scalar),
      isPartial(llvm::any_of(reduce.getCombine().front(),
                             llvm::IsaPred<DivOp, SqrtOp, RsqrtOp, PowOp, LogOp, Log1pOp, Log2Op,
                                           Log10Op, AsinOp, AcosOp, AcoshOp, AtanhOp>)) {
  for (TypeVariableAttr variable : def.getVariables())
    instance.push_back(roomiestOf(variable.getAllowed()));
  for (auto [literal, type] : llvm::zip(reduce.getIdentities(), reduce.getResultTypes()))
    identity.push_back(evaluateLiteral(literal, dtypeIn(type)));
  hazards = findHazards();
}

/// Small numbers come first. They are negative too, unless the region may be meant for counts or
/// weights. Then come numbers around each threshold that the region compares with, as
/// `a + min(b, 10)` does. Those just below and just above it are kept apart, since a sum modulo
/// the threshold is right only for terms below it.
SmallVector<Samples> Trial::chooseSamples() {
  SmallVector<Samples> sets{isPartial ? Samples{2, 3, 5, 1} : Samples{2, 3, 5, 1, -2, -3, -7, 0}};
  Block &block = reduce.getCombine().front();
  for (Operation &op : block)
    for (Value operand : op.getOperands()) {
      bool isFixed = operand.getDefiningOp<ConstantOp>() || operand.getParentBlock() != &block;
      long double limit = isFixed && isa<CompareOp, MinOp, MaxOp>(op) ? valueOf(operand).real() : 0;
      if (limit > 5 && std::isfinite(limit) && sets.size() <= 2 * mostThresholds)
        sets.append({{2, 3, std::floor(limit / 2) + 1, limit - 1}, {2, 3, limit + 1}});
    }
  return sets;
}

bool Trial::agree(const Tuple &first, const Tuple &second) {
  auto isFloat = [&](size_t i) { return dtypes::inexact >> dtypeIn(reduce.getType(i)) & 1; };
  long double largest = 0;
  for (size_t i = 0; i < first.size(); ++i)
    if (isFloat(i) && std::isfinite(std::abs(first[i])))
      largest = std::max(largest, std::abs(first[i]));
  long double slack = largest * (isPartial ? looseTolerance : tightTolerance);
  return llvm::all_of(llvm::seq(first.size()), [&](size_t i) {
    return first[i] == second[i] || (isNan(first[i]) && isNan(second[i])) ||
           (isFloat(i) && std::abs(first[i] - second[i]) <= slack);
  });
}

Number Trial::draw(Type type) {
  DType dtype = dtypeIn(type);
  long double sample = samples[random() % samples.size()];
  if (dtype == DTYPE_BOOL)
    return static_cast<long double>(random() % 2);
  return number_fits(sample, dtype) ? sample : 1;
}

/// A value from outside the reduction is the same for all its terms.
Number Trial::valueOf(Value value) {
  if (!values.contains(value)) {
    auto constant = value.getDefiningOp<ConstantOp>();
    bool isScalar = isa<BlockArgument>(value) && dtypeIn(value.getType()) != DTYPE_BOOL;
    Number number = constant ? *evaluate(*constant) : isScalar ? scalar : draw(value.getType());
    values[value] = number;
  }
  return values[value];
}

std::optional<Number> Trial::evaluate(Operation &op) {
  Tuple operands;
  for (Value operand : op.getOperands())
    operands.push_back(valueOf(operand));
  return evaluateScalar(&op, operands, def, instance);
}

Tuple Trial::yielded(Block &block) {
  return llvm::map_to_vector<4>(block.back().getOperands(),
                                [&](Value value) { return valueOf(value); });
}

/// An index stands for the term's number, so that it can break a tie. All loads from one tensor
/// give the same number, in case they read the same element.
Tuple Trial::drawTerm(int number) {
  DenseMap<Value, Number> loaded;
  for (Operation &op : reduce.getBody()->without_terminator())
    for (Value result : op.getResults()) {
      std::optional<Number> known = evaluate(op);
      if (auto load = dyn_cast<LoadOp>(op))
        known = loaded.try_emplace(load.getTensor(), draw(load.getType())).first->second;
      else if (isa<CastOp>(op) && !known && dtypeIn(result.getType()) != DTYPE_BOOL)
        known = number;
      Number value = known ? *known : draw(result.getType());
      values[result] = value;
    }
  return yielded(*reduce.getBody());
}

Tuple Trial::combine(const Tuple &lhs, const Tuple &rhs) {
  Block &block = reduce.getCombine().front();
  for (auto [number, argument] : llvm::enumerate(block.getArguments()))
    values[argument] = (number < lhs.size() ? lhs : rhs)[number % lhs.size()];
  for (Operation &op : block.without_terminator()) {
    Number value = evaluate(op).value_or(NAN);
    values[op.getResult(0)] = value;
  }
  Tuple result = yielded(block);
  for (const IdentityHazard &hazard : hazards)
    if (llvm::all_of(hazard.causes,
                     [&](unsigned i) { return lhs[i] == identity[i] && rhs[i] == identity[i]; }))
      result[hazard.value] = lhs[hazard.value];
  return result;
}

/// Finds the values that are NaN in `combine(identity, identity)`. Another value counts as a cause
/// if the NaN goes away when that value alone is set to 2.
SmallVector<IdentityHazard> Trial::findHazards() {
  SmallVector<IdentityHazard> found;
  Tuple both = combine(identity, identity);
  auto all = llvm::seq<unsigned>(identity.size());
  for (unsigned value : all) {
    if (!isNan(both[value]) || isNan(identity[value]))
      continue;
    auto causes = llvm::filter_to_vector<2>(all, [&](unsigned cause) {
      Tuple changed = identity;
      changed[cause] = 2;
      return !isNan(combine(changed, changed)[value]);
    });
    found.push_back({value, causes.empty() ? llvm::to_vector<2>(all) : causes});
  }
  return found;
}

std::optional<std::string> Trial::tryLaws(ArrayRef<Tuple> terms) {
  Tuple a = combine(identity, terms[0]), b = combine(identity, terms[1]),
        c = combine(identity, terms[2]);
  if (llvm::any_of(llvm::concat<Number>(a, b, c), isNan))
    return std::nullopt;
  std::string e = show(identity), x = show(a), y = show(b), z = show(c);
  Tuple twice = combine(identity, identity), ab = combine(a, b);
  auto keeps = [&](const Tuple &each) { return agree(combine(twice, each), each); };
  if (!(keeps(a) && keeps(b) && keeps(c)) && !agree(twice, identity))
    return "'from' must give the identity of the combining function, but " + showCall(e, e) +
           " is " + show(twice) +
           "; to start from a number, combine it with the reduction's result";
  std::string advice = "; the function also joins partial results, so do any work on a single term "
                       "in the term itself";
  for (const Tuple &each : {a, b, c})
    for (const auto &[lhs, rhs] : {std::pair(identity, each), std::pair(each, identity)})
      if (Tuple result = combine(lhs, rhs); !agree(result, each))
        return "'from' must give the identity of the combining function, but " +
               showCall(show(lhs), show(rhs)) + " is " + show(result) + advice;
  if (Tuple result = combine(b, a); !reduce.isScan() && !agree(result, ab))
    return "the combining function must be commutative, but " + showCall(x, y) + " is " + show(ab) +
           " and " + showCall(y, x) + " is " + show(result) +
           "; terms meet in any order, so let an index break a tie";
  if (Tuple left = combine(ab, c), right = combine(a, combine(b, c)); !agree(left, right))
    return "the combining function must be associative, but " + showCall(showCall(x, y), z) +
           " is " + show(left) + " and " + showCall(x, showCall(y, z)) + " is " + show(right);
  for (const auto &[lhs, rhs] : {std::pair(a, terms[1]), {terms[0], b}, {terms[0], terms[1]}})
    if (Tuple result = combine(identity, combine(lhs, rhs)); !agree(result, ab))
      return "the combining function must be associative, but " +
             showCall(e, showCall(show(lhs), show(rhs))) + " is " + show(result) + " and " +
             showCall(showCall(e, show(terms[0])), showCall(e, show(terms[1]))) + " is " +
             show(ab) + advice;
  return std::nullopt;
}

std::optional<std::string> Trial::findCounterexample() {
  for (const Samples &set : chooseSamples())
    for (int trial = 0; trial < trials; ++trial) {
      samples = set;
      values.clear();
      if (std::optional<std::string> found = tryLaws({drawTerm(1), drawTerm(2), drawTerm(3)}))
        return found;
    }
  return std::nullopt;
}

LogicalResult verifyCombiners(DefOp def) {
  WalkResult result = def.walk([](ReduceOp reduce) -> WalkResult {
    if (reduce.getCombine().empty())
      return WalkResult::advance();
    std::optional<std::string> first;
    for (int scalar : scalarSamples) {
      std::optional<std::string> found = Trial(reduce, scalar).findCounterexample();
      if (!found)
        return WalkResult::advance();
      first = first ? first : found;
    }
    return reduce.emitError(*first);
  });
  return failure(result.wasInterrupted());
}

SmallVector<IdentityHazard> findIdentityHazards(ReduceOp reduce) {
  return Trial(reduce, scalarSamples[0]).getHazards();
}

} // namespace opsmith
