// Expands each `bucket` into the kernels of a radix sort.
//
//   bucket %memory[%count] by %bits   =>   for each 8 of the %bits, from the lowest {
//                                            count the digits of each chunk of the words
//                                            add up those counts, digit by digit
//                                            move each word to its place
//                                          }
//                                          measure each bucket
//
// One warp takes a whole chunk, 32 words at a time. `match.any` tells each thread which others have
// its digit, and so how many of those come before it. That keeps equal keys in order with no
// atomics. runtime/cuda/kernel.h has the layout of the memory.
#include "codegen/common/Memory.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"
#include "codegen/gpu/Warps.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SORTBUCKETS
#include "codegen/gpu/Passes.h.inc"

namespace {

class RadixSort {
public:
  explicit RadixSort(BucketOp bucket)
      : bucket(bucket), b(bucket), i64(b.getI64Type()), memory(bucket.getMemory()),
        count(b(bucket.getCount())), chunks((count.unsignedDiv(LEAST_CHUNK) + 1).min(MOST_CHUNKS)),
        chunkLength(count.ceilDiv(chunks)) {}
  void emit();

private:
  /// Words of the memory, from a certain one on.
  struct Array {
    Value base;
    Index first;
  };
  void countDigits(Array from, Value shift);
  void addUpCounts();
  void moveWords(Array from, Array to, Value shift);
  void measureBuckets(Array sorted, Array lengths);
  void rankWords(Index chunk, Array from, Value shift, Array next,
                 function_ref<void(Index, Index)> use);
  void addUp(Array numbers, Value length, function_ref<void(Index, Index)> use,
             Array *total = nullptr);
  void emitKernel(Value iterations, int64_t team, function_ref<void(Index)> body);
  void forEachDigit(function_ref<void(Index)> body) {
    Value lane = laneInWarp(b), end = b.index(DIGITS);
    b.loop(lane, end, b.index(WARP_THREADS), body);
  }
  /// The warp's own counter for each digit, in shared memory.
  Array allocateCounters() {
    Value all =
        BufferOp::create(b, wordBytes * DIGITS * (BLOCK_THREADS / WARP_THREADS), /*shared=*/true);
    return {all, threadInBlock(b).unsignedDiv(WARP_THREADS) * DIGITS};
  }
  /// A digit's count in each chunk. After those of the last digit comes each digit's total.
  Array countsOf(Index digit) { return {memory, digit * chunks + count * 2}; }
  Index get(Array array, Value place, Value mask = {}) {
    return b(
        ReadOp::create(b, i64, array.base, (array.first + place) * wordBytes, mask).getResult(0));
  }
  void set(Array array, Value place, Value word, Value mask = {}) {
    WriteOp::create(b, word, array.base, (array.first + place) * wordBytes, mask);
  }

  BucketOp bucket;
  IndexBuilder b;
  Type i64;
  Value memory;
  Index count, chunks, chunkLength;
};

} // namespace

void RadixSort::emit() {
  Index passes = b(bucket.getKeyBits()).ceilDiv(DIGIT_BITS), zero = b.index(0);
  auto wordsAfter = [&](Index done) { return Array{memory, (done & 1) * count}; };
  b.loop(zero, passes, b.index(1), [&](Index pass) {
    Value shift = (pass * DIGIT_BITS + bucket.getFirstBit()).to(i64);
    Array from = wordsAfter(pass), to = wordsAfter(pass + 1);
    countDigits(from, shift);
    addUpCounts();
    moveWords(from, to, shift);
  });
  Array sorted = wordsAfter(passes), lengths = wordsAfter(passes + 1);
  if (!bucket.getLengths().use_empty())
    measureBuckets(sorted, lengths);
  bucket.getSorted().replaceAllUsesWith(addBytes(b, memory, sorted.first * wordBytes));
  bucket.getLengths().replaceAllUsesWith(addBytes(b, memory, lengths.first * wordBytes));
  bucket.erase();
}

void RadixSort::emitKernel(Value iterations, int64_t team, function_ref<void(Index)> body) {
  Value zero = b.index(0), one = b.index(1);
  auto nest = NestOp::create(b, iterations, /*ordered=*/false);
  nest.setTeam(team);
  Value number = nest.addCursor(zero, one, b.getAttr<CursorAttr>(0, Pace::Fixed, 1), b.getLoc());
  b.setInsertionPointToStart(nest.getBody());
  body(b(number));
  b.setInsertionPointAfter(nest);
}

/// Has a warp go through a chunk's words in order. A word's *rank* is the value of its digit's
/// counter in `next`, which then grows by 1. `use` may be null, to count only.
void RadixSort::rankWords(Index chunk, Array from, Value shift, Array next,
                          function_ref<void(Index word, Index rank)> use) {
  Type i32 = b.getI32Type();
  Index first = chunk * chunkLength, end = (first + chunkLength).min(count), lane = laneInWarp(b);
  Index earlier = (b.integer(i32, 1) << lane.to(i32)) - 1;
  synchronizeWarp(b);
  b.loop(first, end, b.index(WARP_THREADS), [&](Index row) {
    Index exists = row + lane < end, word = get(from, row + lane, exists);
    Index digit = (word >> shift & (DIGITS - 1)).to(b.getIndexType());
    Index alike = lanesWithSame(b, exists.select(digit, DIGITS).to(i32));
    Index rank = get(next, digit);
    rank = rank + b(math::CtPopOp::create(b, alike & earlier)).to(i64);
    if (use)
      b.when(exists, [&] { use(word, rank); });
    synchronizeWarp(b);
    set(next, digit, rank + 1, exists & ((alike >> lane.to(i32)) == 1));
    synchronizeWarp(b);
  });
}

void RadixSort::countDigits(Array from, Value shift) {
  emitKernel(chunks, WARP_THREADS, [&](Index chunk) {
    Array counters = allocateCounters();
    forEachDigit([&](Index digit) { set(counters, digit, b.integer(i64, 0)); });
    rankWords(chunk, from, shift, counters, nullptr);
    forEachDigit([&](Index digit) {
      Value own = get(counters, digit);
      set(countsOf(digit), chunk, own);
    });
  });
}

/// An exclusive prefix sum by one warp: `use` gets each place of the array, and the sum of the
/// numbers before it. If there is a `total`, the sum of all goes there.
void RadixSort::addUp(Array numbers, Value length, function_ref<void(Index, Index)> use,
                      Array *total) {
  Index lane = laneInWarp(b), zero = b.index(0);
  Value none = b.integer(i64, 0);
  Values all = b.accumulate(zero, length, WARP_THREADS, none, [&](Index row, const Values &before) {
    Index exists = row + lane < length, own = get(numbers, row + lane, exists);
    auto add = [&](ValueRange x, ValueRange y) { return Values{b(x[0]) + y[0]}; };
    Index sum = b(scanInWarp(b, Values{own}, add)[0]) + before[0];
    b.when(exists, [&] { use(row + lane, sum - own); });
    return Values{exchangeFrom(b, sum, b.index(WARP_THREADS - 1))};
  });
  if (total)
    set(*total, zero, all[0], lane == 0);
}

void RadixSort::addUpCounts() {
  emitKernel(b.index(DIGITS), WARP_THREADS, [&](Index digit) {
    Array counts = countsOf(digit), total{memory, countsOf(b.index(DIGITS)).first + digit};
    addUp(counts, chunks, [&](Index chunk, Index before) { set(counts, chunk, before); }, &total);
  });
}

/// A word goes after those with a lower digit, and after those with its own in earlier chunks.
void RadixSort::moveWords(Array from, Array to, Value shift) {
  emitKernel(chunks, WARP_THREADS, [&](Index chunk) {
    Array places = allocateCounters();
    Value digits = b.index(DIGITS);
    addUp(countsOf(b(digits)), digits, [&](Index digit, Index lower) {
      set(places, digit, lower + get(countsOf(digit), chunk));
    });
    rankWords(chunk, from, shift, places,
              [&](Index word, Index place) { set(to, place.to(b.getIndexType()), word); });
  });
}

/// A bucket's first thread gallops: it doubles its stride until it passes the bucket's end, and
/// then halves it. So a bucket of n words costs log n reads.
void RadixSort::measureBuckets(Array sorted, Array lengths) {
  Value shift = b(bucket.getFirstBit()).to(i64);
  emitKernel(count, 1, [&](Index first) {
    Index key = get(sorted, first) >> shift;
    auto hasKey = [&](Index place) {
      Index exists = place.unsignedLess(count);
      return exists & ((get(sorted, place, exists) >> shift) == key);
    };
    Value one = (!hasKey(first - 1)).select(b.index(1), 0), yes = b.boolean(true);
    Values start{one, one, yes};
    auto search = scf::WhileOp::create(b, ValueRange(start).getTypes(), start, nullptr, nullptr);
    b.setInsertionPointToStart(search.getBeforeBody());
    scf::ConditionOp::create(b, b(search.getBeforeArguments()[1]) > 0, search.getBeforeArguments());
    b.setInsertionPointToStart(search.getAfterBody());
    Index length = b(search.getAfterArguments()[0]), stride = b(search.getAfterArguments()[1]);
    Index isInside = hasKey(first + length + stride - 1),
          grows = isInside & search.getAfterArguments()[2];
    Index longer = isInside.select(length + stride, length), doubled = stride * 2;
    scf::YieldOp::create(b, Values{longer, grows.select(doubled, stride >> 1), grows});
    b.setInsertionPointAfter(search);
    set(lengths, first, b(search.getResult(0)).to(i64));
  });
}

namespace {

struct SortBucketsPass : impl::SortBucketsBase<SortBucketsPass> {
  void runOnOperation() override {
    for (BucketOp bucket : collect<BucketOp>(getOperation()))
      RadixSort(bucket).emit();
  }
};

} // namespace
} // namespace opsmith
