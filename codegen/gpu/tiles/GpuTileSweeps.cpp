// Runs a sweep over tiles, as FlashAttention does, so that its scores never leave the registers.
//
//   nest [%m, %d] {                       nest [%m / 64, %d / 128] {team = 128} {
//     fold { nest [%n] {                    for each 64 keys that one of its rows takes {
//       %s = fold { nest [%k] {..} }  =>      scores = rows * keys, through shared memory
//       sweep terms(f(%s)) value(%v)          weights = f(scores), in registers
//     } }                                     sums = sums * rescaling + weights * values }
//     write ..                              write .. }
//
// Each of a block's four warps takes 16 rows. The tile of values is copied while the scores are
// computed, and the next tile of keys while the values are multiplied.
//
// A *slab* is 128 bytes of a dot product's depth, and shared memory holds two slabs of each factor.
// So 128 halves of depth take one *round*, and the rows' factor stays in shared memory throughout.
// A deeper score takes several rounds, and copies that factor again for each.
//
// compiler/sweeps finds the sweeps. It keeps the original statements for the calls in which those
// are faster.
#include "codegen/common/Folds.h"
#include "codegen/common/Remarks.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Warps.h"
#include "codegen/gpu/tiles/SharedSums.h"
#include "codegen/gpu/tiles/SweepTerms.h"
#include "runtime/cuda/kernel.h"
#include <numbers>

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_GPUTILESWEEPS
#include "codegen/gpu/Passes.h.inc"

constexpr int64_t blockRows = tensorThreads / WARP_THREADS * panelSide, slabsInRound = 2;
/// A thread has registers for this many bytes of scores, and of sums.
constexpr int64_t scoreBytes = 128, sumBytes = 256;
/// If the terms take more values than this to compute, as a `tanh` or an `exp` of f64 does, the
/// registers hold only half as many scores.
constexpr size_t longTerms = 80;

namespace {

struct Score {
  Value result;
  int group; ///< Of its depth.
  SharedFactor rows, keys;
  int64_t offset; ///< Of the rows' slabs, which those of the keys follow.
};

/// What a thread has added up so far. `ofRow` and `scales` have an entry for each of its two rows.
struct Totals {
  std::array<Values, 2> ofRow; ///< The fold's results, but for the weighted sum.
  Values scales;               ///< What the sums must be multiplied by, if the weights are f16.
  Values sums;

  Values flatten() const;
  /// The inverse of `flatten`. The members keep their lengths.
  void assign(ValueRange values);
};

class SweepEmitter {
public:
  /// `shared` is the result of `chooseFormat`. If it is empty, the sweep uses multiply-adds.
  SweepEmitter(TileSpace &space, SweepOp sweep, const TileFormat &shared);
  void emit();

private:
  void placeTiles();
  std::pair<Value, Value> findKeys();
  Totals start();
  void sweepKeys(Totals &totals);
  /// Calls `visit` with the depth and the offset of each slab of a round.
  Values forEachSlab(const Score &score, Index round, ValueRange start,
                     function_ref<Values(Index depth, Index slab, Values)> visit);
  void copyFactors(Index key, Index round, Index copiesRows);
  void copyValues(Index key);
  Values addRound(Index round, Values all);
  Totals addTile(Index key, Index keysEnd, ArrayRef<Value> all, Totals totals);
  Value rescale(Value &peak, MutableArrayRef<Values> terms);
  Value scaleWeights(Value &scale, Value shrinking, MutableArrayRef<Values> terms);
  void finish(const Totals &totals);

  Value number(double value) {
    return arith::ConstantOp::create(b, b.getFloatAttr(format.sum, value));
  }
  Value multiply(Value x, Value y) { return b.createOrFold<arith::MulFOp>(x, y); }
  Value add(Value x, Value y) { return arith::AddFOp::create(b, x, y); }
  Value expOfDifference(Value x, Value y);
  Index countValueSlabs();
  int64_t perLine() const { return tileLineBytes / format.width(); }

  TileSpace &space;
  IndexBuilder &b;
  SweepOp sweep;
  SmallVector<TakeOp> products;
  TileFormat format;
  int64_t tileKeys, tileColumns;
  Value buffer;
  SmallVector<Score, 2> scores;
  std::optional<SharedFactor> values;
  int64_t valuesOffset = 0;
};

} // namespace

Values Totals::flatten() const {
  return llvm::to_vector(llvm::concat<const Value>(ofRow[0], ofRow[1], scales, sums));
}

void Totals::assign(ValueRange values) {
  for (auto [own, value] : llvm::zip(llvm::concat<Value>(ofRow[0], ofRow[1], scales, sums), values))
    own = value;
}

static SmallVector<TakeOp> productsOf(SweepOp sweep) {
  return llvm::map_to_vector(sweep->getBlock()->getOps<FoldOp>(),
                             [](FoldOp score) { return takeOf(nestOf(score)); });
}

/// All the sweeps of one `for` take the same format. So a score has the same bits in each, and one
/// of them can find again the maximum that another has taken.
///
/// The tensor cores round the weights to their format too. That is right only for a sum of halves,
/// and a format of 32 bits cannot take the weights from the registers of the scores.
static TileFormat chooseFormat(ArrayRef<SweepOp> sweeps) {
  Values factors;
  Type half = SweepOp(sweeps[0]).getHalf().value_or(Type());
  bool mayRound = true;
  for (SweepOp sweep : sweeps) {
    for (TakeOp product : productsOf(sweep))
      llvm::append_range(factors, product.getFactors());
    if (sweep.getValue())
      factors.push_back(sweep.getValue());
    mayRound &= sweep.getHalf().value_or(Type()) == half && (half || !sweep.getValue());
  }
  std::optional<TileFormat> tensor = findTensorFormat(factors, half);
  return tensor && tensor->width() == 2 && mayRound ? *tensor : TileFormat{};
}

SweepEmitter::SweepEmitter(TileSpace &space, SweepOp sweep, const TileFormat &shared)
    : space(space), b(space.b), sweep(sweep), products(productsOf(sweep)) {
  Type type = sweep.getTerms()[0].getType();
  format = shared.element && type.isF32() ? shared : TileFormat{type, type};
  tileKeys = 2 * scoreBytes / byteWidth(type) / std::ssize(products);
  tileColumns = sweep.getValue() ? 2 * sumBytes / byteWidth(type) : 0;
  if (sourcesOf(space.found.nest, sweep.getTerms()).size() > longTerms ||
      (type.isF64() && sweep.getOnline()))
    (tileKeys > panelSide ? tileKeys : tileColumns) /= 2;
}

void SweepEmitter::emit() {
  space.emitKernel(blockRows, std::max<int64_t>(tileColumns, 1), tensorThreads, /*maySplit=*/true,
                   [&] {
                     placeTiles();
                     Totals totals = start();
                     sweepKeys(totals);
                     finish(totals);
                   });
}

void SweepEmitter::placeTiles() {
  int64_t eachScore = slabsInRound * (blockRows + tileKeys) * tileLineBytes;
  valuesOffset = std::ssize(products) * eachScore;
  int64_t bytes = std::max(valuesOffset + tileKeys * tileColumns * format.width(),
                           blockRows * SharedSums::pitchOf(format.sum, tileColumns));
  buffer = BufferOp::create(b, bytes, /*shared=*/true);
  for (auto [number, take] : llvm::enumerate(products)) {
    int group = GROUPS + static_cast<int>(number);
    scores.push_back({take.getFold().getResult(0),
                      group,
                      {space, format, take.getFactors()[0], {GROUP_ROWS, group, blockRows}, buffer},
                      {space, format, take.getFactors()[1], {GROUP_DEPTH, group, tileKeys}, buffer},
                      static_cast<int64_t>(number) * eachScore});
  }
  if (sweep.getValue())
    values.emplace(space, format, sweep.getValue(),
                   SharedFactor::Shape{GROUP_DEPTH, GROUP_COLUMNS, tileKeys}, buffer);
}

/// Returns the smallest range that holds every key which one of the block's rows takes. Each warp
/// computes it for itself: by a loop over the block's rows, or with `range_of_rows` over all the
/// keys.
std::pair<Value, Value> SweepEmitter::findKeys() {
  Index begin = space.depthBegin(), end = space.depthEnd();
  if (sweep.getRange().empty())
    return {begin, end};
  Index top = space.corner(GROUP_ROWS), bottom = top + blockRows;
  bool ofRows = sweep.getRangeOfRows();
  auto widen = [&](Index item, Values hull) {
    Values range = rangeAt(space, sweep, item);
    Index low = b(range[0]).max(ofRows ? top : begin),
          high = b(range[1]).min(ofRows ? bottom : end);
    Index isUsed = low < high;
    hull[0] = isUsed.select((ofRows ? item : low).min(hull[0]), hull[0]);
    hull[1] = isUsed.select((ofRows ? item + 1 : high).max(hull[1]), hull[1]);
    return hull;
  };
  Values hull = b.accumulate((ofRows ? begin : top) + laneInWarp(b), ofRows ? end : bottom,
                             WARP_THREADS, Values{end, begin}, widen);
  Value first =
      combineInWarp(b, hull[0], WARP_THREADS, [&](Value x, Value y) { return b(x).min(y); });
  Value last =
      combineInWarp(b, hull[1], WARP_THREADS, [&](Value x, Value y) { return b(x).max(y); });
  return {first, b(last).max(first)};
}

Totals SweepEmitter::start() {
  FoldOp fold = space.found.fold;
  Totals totals;
  totals.ofRow.fill(Values(fold.getIdentities().drop_back(values.has_value())));
  totals.sums.assign(tileColumns / 2, number(0));
  if (values && format.element.isF16() && !isShareAlone(sweep, sweep.getTerms().back()))
    totals.scales.assign(2, number(0));
  return totals;
}

//===--- The loop over the keys -------------------------------------------===//

/// Emits a software-pipelined loop. Each iteration computes one round of one tile of keys, and
/// starts to copy the next round. The first iteration only copies.
void SweepEmitter::sweepKeys(Totals &totals) {
  auto [firstKey, keysEnd] = findKeys();
  Index rounds = b.index(1);
  for (const Score &score : scores)
    rounds = rounds.max(space.count(score.group).ceilDiv(slabsInRound * perLine()));
  Index turns = (b(keysEnd) - firstKey + (tileKeys - 1)).unsignedDiv(tileKeys) * rounds;
  Values zeros(scores.size() * tileKeys / 2, number(0));
  Values start{b(firstKey) - tileKeys, rounds - 1};
  start.append(zeros);
  start.append(totals.flatten());

  Value zero = b.index(0);
  Values last = b.accumulate(zero, turns + 1, 1, start, [&](Index turn, const Values &carried) {
    space.pinThread(b(carried[1]));
    Index key = b(carried[0]), round = b(carried[1]), isReal = turn > 0,
          endsTile = round + 1 == rounds;
    Values all(ArrayRef(carried).slice(2, zeros.size()));
    totals.assign(ArrayRef(carried).drop_front(2 + zeros.size()));
    awaitCopies(b, 0);
    if (values) {
      b.when(isReal & (round == 0), [&] { copyValues(key); });
      commitCopies(b);
    }
    all = b.chooseAll(isReal, [&] { return addRound(round, all); }, all);
    awaitCopies(b, 0);
    Index nextKey = endsTile.select(key + tileKeys, key),
          nextRound = endsTile.select(zero, round + 1);
    b.when(turn < turns, [&] { copyFactors(nextKey, nextRound, (!isReal) | (rounds > 1)); });
    commitCopies(b);
    Values unchanged = all;
    unchanged.append(totals.flatten());
    auto addWholeTile = [&] {
      Values next = zeros;
      next.append(addTile(key, b(keysEnd), all, totals).flatten());
      return next;
    };
    Values next{nextKey, nextRound};
    next.append(b.chooseAll(isReal & endsTile, addWholeTile, unchanged));
    return next;
  });
  space.pinThread(space.corner(GROUP_ROWS));
  totals.assign(ArrayRef(last).drop_front(2 + zeros.size()));
}

Values SweepEmitter::forEachSlab(const Score &score, Index round, ValueRange start,
                                 function_ref<Values(Index, Index, Values)> visit) {
  Index first = round * (slabsInRound * perLine());
  Value end = (first + slabsInRound * perLine()).min(space.count(score.group));
  return b.accumulate(first, end, perLine(), start, [&](Index depth, Values carried) {
    return visit(depth, (depth - first).unsignedDiv(perLine()), std::move(carried));
  });
}

/// Where a slab of the rows' factor lies, and where the same slab of the keys' factor does.
static std::pair<Index, Index> offsetsOf(const Score &score, Index slab) {
  Index rows = slab * (score.rows.tileBytes() + score.keys.tileBytes()) + score.offset;
  return {rows, rows + score.rows.tileBytes()};
}

void SweepEmitter::copyFactors(Index key, Index round, Index copiesRows) {
  for (Score &score : scores)
    forEachSlab(score, round, {}, [&](Index depth, Index slab, const Values &) {
      auto [rows, keys] = offsetsOf(score, slab);
      b.when(copiesRows, [&] { score.rows.copy(rows, space.corner(GROUP_ROWS), depth); });
      score.keys.copy(keys, key, depth);
      return Values();
    });
}

Index SweepEmitter::countValueSlabs() {
  Index columns = (space.count(GROUP_COLUMNS) - space.corner(GROUP_COLUMNS)).min(tileColumns);
  return (columns + (perLine() - 1)).unsignedDiv(perLine());
}

void SweepEmitter::copyValues(Index key) {
  Value zero = b.index(0), slabs = countValueSlabs();
  b.loop(zero, slabs, b.index(1), [&](Index slab) {
    Index tile = slab * values->tileBytes() + valuesOffset;
    values->copy(tile, key, space.corner(GROUP_COLUMNS) + slab * perLine());
  });
}

Values SweepEmitter::addRound(Index round, Values all) {
  for (auto [number, score] : llvm::enumerate(scores)) {
    MutableArrayRef<Value> own = MutableArrayRef(all).slice(number * tileKeys / 2, tileKeys / 2);
    auto addSlab = [&](Index, Index slab, Values sums) {
      auto [rows, keys] = offsetsOf(score, slab);
      return addScores(b, format, {score.rows, rows}, {score.keys, keys}, std::move(sums));
    };
    llvm::copy(forEachSlab(score, round, Values(own), addSlab), own.begin());
  }
  return all;
}

//===--- One tile's terms -------------------------------------------------===//

/// A result that is rounded to a half needs no more than the GPU's own instruction. Its error is
/// about 2^-22 * (1 + |x - y|), and it gives 0 for a subnormal.
Value SweepEmitter::expOfDifference(Value x, Value y) {
  Value difference = arith::SubFOp::create(b, x, y);
  if (!sweep.getHalf())
    return DeferredOp::create(b, format.sum, "exp", difference);
  return callNvvm(b, "ex2.approx.ftz", multiply(difference, number(std::numbers::log2e)),
                  format.sum);
}

Totals SweepEmitter::addTile(Index key, Index keysEnd, ArrayRef<Value> all, Totals totals) {
  int64_t count = tileKeys / 2;
  SweepTerms tile(space, sweep, tileKeys, key);
  SmallVector<Values> allTerms =
      tile.compute(llvm::map_to_vector(scores, std::mem_fn(&Score::result)), all);
  KeysInside inside = tile.mask(keysEnd, allTerms);
  Values weights(count);
  for (int64_t half = 0; half < 2; ++half) {
    auto numbers =
        llvm::filter_to_vector(llvm::seq(count), [&](int64_t i) { return halfOf(i) == half; });
    auto terms = llvm::map_to_vector(numbers, [&](int64_t i) { return allTerms[i]; });
    Value shrinking = sweep.getOnline() ? rescale(totals.ofRow[half][0], terms) : number(1);
    for (size_t result = sweep.getOnline(); result < totals.ofRow[half].size(); ++result) {
      Value sum = terms[0][result];
      for (const Values &own : llvm::drop_begin(terms))
        sum = add(sum, own[result]);
      totals.ofRow[half][result] = add(multiply(totals.ofRow[half][result], shrinking), sum);
    }
    if (!totals.scales.empty())
      shrinking = scaleWeights(totals.scales[half], shrinking, terms);
    for (auto [i, own] : llvm::zip(numbers, terms))
      weights[i] = own.back();
    for (auto [i, sum] : llvm::enumerate(totals.sums))
      sum = halfOf(static_cast<int64_t>(i)) == half ? multiply(sum, shrinking) : sum;
  }
  if (values)
    totals.sums = addWeighted(b, format, weights, inside, {*values, b.index(valuesOffset)},
                              countValueSlabs(), totals.sums);
  return totals;
}

/// One step of an online softmax. It raises a row's `peak` to the greatest score so far, and
/// multiplies the terms by `exp(score - peak)`. Returns the factor by which the earlier sums
/// shrink.
Value SweepEmitter::rescale(Value &peak, MutableArrayRef<Values> terms) {
  auto greater = [&](Value x, Value y) -> Value { return arith::MaximumFOp::create(b, x, y); };
  Value before = peak;
  for (const Values &own : terms)
    peak = greater(peak, own[0]);
  peak = combineInWarp(b, peak, 4, greater);
  // While the peak is -inf, subtracting it would give NaN.
  Value shift = greater(peak, number(format.sum.isF32() ? std::numeric_limits<float>::lowest()
                                                        : std::numeric_limits<double>::lowest()));
  for (Values &own : terms) {
    Value share = expOfDifference(own[0], shift);
    for (Value &term : llvm::drop_begin(own))
      term = multiply(share, term);
  }
  return expOfDifference(before, shift);
}

/// A gradient's weights may be far outside the range of f16. So they are divided by the row's
/// largest so far, the `scale`. Returns the factor that brings the earlier sums to the new scale.
Value SweepEmitter::scaleWeights(Value &scale, Value shrinking, MutableArrayRef<Values> terms) {
  constexpr double farthest = 0x1p120;
  auto greater = [&](Value x, Value y) -> Value { return arith::MaxNumFOp::create(b, x, y); };
  Value before = multiply(scale, shrinking);
  scale = greater(before, number(1 / farthest));
  for (const Values &own : terms)
    scale = greater(scale, math::AbsFOp::create(b, own.back()));
  scale = arith::MinNumFOp::create(b, combineInWarp(b, scale, 4, greater), number(farthest));
  Value inverse = arith::DivFOp::create(b, number(1), scale);
  for (Values &own : terms)
    own.back() = multiply(own.back(), inverse);
  return multiply(before, inverse);
}

/// Passes the totals through shared memory, and finishes the statement. The results that a row has
/// once, such as its peak, go in the padding after its sums.
void SweepEmitter::finish(const Totals &totals) {
  SharedSums shared(space, buffer, format.sum, tileColumns);
  gpu::BarrierOp::create(b);
  Values sums = totals.sums;
  if (!totals.scales.empty())
    for (auto [i, sum] : llvm::enumerate(sums))
      sum = multiply(sum, totals.scales[halfOf(static_cast<int64_t>(i))]);
  shared.store((space.thread() >> 5) * panelSide, b.index(0), sums);
  int64_t count = std::ssize(totals.ofRow[0]);
  for (int64_t half = 0; half < 2; ++half)
    for (int64_t result = 0; result < count; ++result) {
      Value total = totals.ofRow[half][result];
      if (result || !sweep.getOnline())
        total = combineInWarp(b, total, 4, [&](Value x, Value y) { return add(x, y); });
      shared.storeOne(ownRow(space.thread(), half), b.index(tileColumns + result), total);
    }
  gpu::BarrierOp::create(b);
  space.finishTile([&](Index row, Index column) {
    Values results;
    for (int64_t result = 0; result < count; ++result)
      results.push_back(shared.load(row, b.index(tileColumns + result)));
    if (values)
      results.push_back(shared.load(row, column));
    return results;
  });
  gpu::BarrierOp::create(b);
}

namespace {

struct GpuTileSweepsPass : impl::GpuTileSweepsBase<GpuTileSweepsPass> {
  void runOnOperation() override {
    llvm::MapVector<Block *, SmallVector<SweepOp>> ofEachLoop;
    for (SweepOp sweep : collect<SweepOp>(getOperation()))
      ofEachLoop[sweep->getParentOfType<FoldOp>()->getParentOp()->getBlock()].push_back(sweep);
    for (const auto &sweeps : llvm::make_second_range(ofEachLoop))
      for (TileFormat format = chooseFormat(sweeps); SweepOp sweep : sweeps) {
        Contraction found = describeAxes(sweep->getParentOfType<FoldOp>(), sweep.getGroups());
        remark(found.nest, "tiles",
               Twine("a sweep: a block computes the scores of 64 rows a tile at a time") +
                   (format.element ? ", on the tensor cores" : ""));
        TileSpace space(found, IndexBuilder(found.nest));
        SweepEmitter(space, sweep, format).emit();
        found.nest.erase();
      }
  }
};

} // namespace
} // namespace opsmith
