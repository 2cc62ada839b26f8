#include "codegen/gpu/tiles/WarpProducts.h"
#include "codegen/gpu/Warps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

/// Reads neighbouring elements of a line.
static Values readRun(IndexBuilder &b, Type element, int64_t count, PlacedTile tile, Value place) {
  Value run = ReadOp::create(b, VectorType::get(count, element), tile.factor.getBuffer(),
                             tile.offset + place, Value())
                  .getResult(0);
  return llvm::map_to_vector(
      llvm::seq(count), [&](int64_t i) -> Value { return vector::ExtractOp::create(b, run, i); });
}

//===--- Scores -----------------------------------------------------------===//

static Values addScoresByMultiplyAdds(IndexBuilder &b, const TileFormat &format, PlacedTile rows,
                                      PlacedTile keys, const Values &start) {
  int64_t perChunk = chunkBytes / format.width();
  Index thread = rows.factor.thread(), top = (thread >> 5) * panelSide, firstKey = (thread & 3) * 2;
  top = top + (thread >> 2 & 7);
  Value zero = b.index(0), end = b.index(tileLineBytes);
  return b.accumulate(zero, end, chunkBytes, start, [&](Index byte, Values scores) {
    Values own[2];
    for (int64_t half = 0; half < 2; ++half)
      own[half] =
          readRun(b, format.element, perChunk, rows, swizzle(top, byte) + half * 8 * tileLineBytes);
    for (int64_t number = 0; number < std::ssize(scores); ++number) {
      if (halfOf(number))
        continue;
      Index place = swizzle(firstKey + number % 2, byte) + number / 4 * 8 * tileLineBytes;
      Values key = readRun(b, format.element, perChunk, keys, place);
      for (int64_t half = 0; half < 2; ++half)
        for (Value &score = scores[number + 2 * half]; auto [x, y] : llvm::zip(own[half], key))
          score = multiplyAdd(b, x, y, score);
    }
    return scores;
  });
}

Values addScores(IndexBuilder &b, const TileFormat &format, PlacedTile rows, PlacedTile keys,
                 Values scores) {
  if (format.instruction.empty())
    return addScoresByMultiplyAdds(b, format, rows, keys, scores);
  for (int64_t step = 0; step < tileLineBytes / panelBytes; ++step) {
    Values own = rows.factor.loadPanel(rows.offset, rows.factor.thread() >> 5, 0, step);
    for (int64_t panel = 0; panel < std::ssize(scores) / panelSums; ++panel)
      multiplyPanels(b, format, own, keys.factor.loadPanel(keys.offset, b.index(0), panel, step),
                     MutableArrayRef(scores).slice(panel * panelSums, panelSums));
  }
  return scores;
}

//===--- Weighted sums ----------------------------------------------------===//

namespace {

class WeightedSums {
public:
  WeightedSums(IndexBuilder &b, const TileFormat &format, ArrayRef<Value> weights,
               PlacedTile values, Index slabs)
      : b(b), format(format), weights(weights), values(values), slabs(slabs) {}
  Values addOnTensorCores(Values sums);
  Values addKeyByKey(Value inside, const Values &start);
  Index areValuesFinite();

private:
  Values addOneKey(Index key, ValueRange ownWeights, ValueRange counts, Values sums);
  /// Lets `add` replace the sums of each slab that exists.
  Values inEachSlab(Values sums, function_ref<Values(PlacedTile, Values)> add);

  IndexBuilder &b;
  const TileFormat &format;
  ArrayRef<Value> weights;
  PlacedTile values;
  Index slabs;
};

} // namespace

Values WeightedSums::inEachSlab(Values sums, function_ref<Values(PlacedTile, Values)> add) {
  int64_t perSlab = tileLineBytes / format.width() / 2;
  for (int64_t slab = 0; slab < std::ssize(sums) / perSlab; ++slab) {
    MutableArrayRef<Value> own = MutableArrayRef(sums).slice(slab * perSlab, perSlab);
    PlacedTile tile{values.factor, values.offset + slab * values.factor.tileBytes()};
    auto addOwn = [&] { return add(tile, Values(own)); };
    llvm::copy(slab ? b.chooseAll(slabs > slab, addOwn, Values(own)) : addOwn(), own.begin());
  }
  return sums;
}

Values WeightedSums::addOnTensorCores(Values sums) {
  SmallVector<Values> lefts;
  for (size_t first = 0; first < weights.size(); first += panelSums)
    lefts.push_back(packPanel(b, format, weights.slice(first, panelSums)));
  return inEachSlab(std::move(sums), [&](PlacedTile tile, Values own) {
    for (int64_t step = 0; step < std::ssize(lefts); ++step) {
      for (int64_t panel = 0; panel < std::ssize(own) / panelSums; ++panel)
        multiplyPanels(b, format, lefts[step], tile.factor.loadAcross(tile.offset, panel, step),
                       MutableArrayRef(own).slice(panel * panelSums, panelSums));
    }
    return own;
  });
}

/// `counts` is empty, or says for each of the thread's two rows whether the key is in its range.
Values WeightedSums::addOneKey(Index key, ValueRange ownWeights, ValueRange counts, Values sums) {
  Index firstByte = (values.factor.thread() & 3) * (2 * format.width());
  return inEachSlab(std::move(sums), [&](PlacedTile tile, Values own) {
    Values line;
    for (int64_t number = 0; number < std::ssize(own); number += 4)
      for (Value element : readRun(b, format.element, 2, tile,
                                   swizzle(key, firstByte + columnOf(number) * format.width())))
        line.push_back(
            format.element == format.sum ? element : arith::ExtFOp::create(b, format.sum, element));
    for (int64_t half = 0; half < 2; ++half) {
      auto addRow = [&] {
        Values next = own;
        for (auto [i, element] : llvm::enumerate(line)) {
          Value &sum = next[i / 2 * 4 + 2 * half + i % 2];
          sum = multiplyAdd(b, ownWeights[half], element, sum);
        }
        return next;
      };
      own = counts.empty() ? addRow() : b.chooseAll(counts[half], addRow, own);
    }
    return own;
  });
}

/// The four threads that share two rows pass their weights round by shuffles. Registers cannot be
/// indexed, so each iteration moves the next weights to the front.
Values WeightedSums::addKeyByKey(Value inside, const Values &start) {
  int64_t perRow = std::ssize(weights) / 2;
  Values carried(weights.size());
  for (int64_t number = 0; number < std::ssize(weights); ++number)
    carried[turnOf(number)] = weights[number];
  carried.append(start);
  Index firstLane = (values.factor.thread() & (WARP_THREADS - 1)) & -4, zero = b.index(0);
  Values last = b.accumulate(zero, b.index(perRow), 1, carried, [&](Index turn, Values state) {
    auto addFrom = [&](Index peer, Values sums) {
      Values own, counts;
      for (int64_t half = 0; half < 2; ++half)
        own.push_back(exchangeFrom(b, state[half], firstLane + peer));
      if (inside) {
        Index both = b(exchangeFrom(b, inside, firstLane + peer));
        both = both >> (turn * 2).to(b.getI32Type());
        counts = {(both & 1) != 0, (both & 2) != 0};
      }
      Index key = (turn >> 1) * 8;
      key = key + (turn & 1);
      return addOneKey(key + peer * 2, own, counts, std::move(sums));
    };
    Values sums =
        b.accumulate(zero, b.index(4), 1, ArrayRef(state).drop_front(weights.size()), addFrom);
    std::copy(state.begin() + 2, state.begin() + 2 * perRow, state.begin());
    llvm::copy(sums, state.begin() + 2 * perRow);
    return state;
  });
  return Values(ArrayRef(last).drop_front(weights.size()));
}

/// Adding 1 to a half's exponent carries into its sign only if the half is infinite or NaN.
Index WeightedSums::areValuesFinite() {
  constexpr int64_t inBoth = 0x10001, sign = 0x8000;
  int64_t one = format.element.isF16() ? 1 << 10 : 1 << 7;
  Value first = (values.factor.thread() & (WARP_THREADS - 1)) * chunkBytes,
        end = slabs * values.factor.tileBytes();
  Value none = b.integer(b.getI32Type(), 0);
  Values carries =
      b.accumulate(first, end, WARP_THREADS * chunkBytes, none, [&](Index place, Values seen) {
        for (Value word : readRun(b, b.getI32Type(), chunkBytes / 4, values, place))
          seen[0] = ((b(word) & (sign - one) * inBoth) + one * inBoth) | seen[0];
        return seen;
      });
  return !holdsInAnyLane(b, (b(carries[0]) & sign * inBoth) != 0);
}

// Tensor cores multiply every pair, and 0 times infinity is NaN. So a tile that lies across the end
// of a range, and holds such a value, is added key by key.
Values addWeighted(IndexBuilder &b, const TileFormat &format, ArrayRef<Value> weights,
                   const KeysInside &inside, PlacedTile values, Index slabs, Values sums) {
  WeightedSums adder(b, format, weights, values, slabs);
  if (format.instruction.empty())
    return adder.addKeyByKey(inside.bits, sums);
  if (!inside.bits)
    return adder.addOnTensorCores(sums);
  Value yes = b.boolean(true);
  Index isSafe = b.choose(inside.lacksAny, [&] { return adder.areValuesFinite(); }, yes);
  return chooseBetween(
      b, isSafe, [&] { return adder.addOnTensorCores(sums); },
      [&] { return adder.addKeyByKey(inside.bits, sums); });
}

} // namespace opsmith
