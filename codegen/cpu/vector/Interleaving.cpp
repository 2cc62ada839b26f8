// Shuffles are cheapest within 16 bytes. So the lanes are divided into *segments* of that size, and
// each segment's records are loaded into the same segment of several *chunks*. For 3 fields, and
// two segments of 4 lanes:
//
//   chunk 0   r0 g0 b0 r1 | r4 g4 b4 r5          field 0   r0 r1 r2 r3 | r4 r5 r6 r7
//   chunk 1   g1 b1 r2 g2 | g5 b5 r6 g6    <=>   field 1   g0 g1 g2 g3 | g4 g5 g6 g7
//   chunk 2   b2 r3 g3 b3 | b6 r7 g7 b7          field 2   b0 b1 b2 b3 | b4 b5 b6 b7
#include "codegen/cpu/vector/Interleaving.h"
#include "codegen/common/Memory.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t segmentBytes = 16;

static int64_t segmentLanesOf(VectorType type) {
  return std::min(type.getNumElements(), segmentBytes / byteWidth(type.getElementType()));
}

/// Makes a vector whose lane `l` of each segment comes from the same segment of one of the sources.
/// `origin` gives that source and its lane. Pairs of sources are merged, and then pairs of those.
static Value collectLanes(IndexBuilder &b, ValueRange sources,
                          function_ref<std::pair<int64_t, int64_t>(int64_t lane)> origin) {
  auto type = cast<VectorType>(sources[0].getType());
  int64_t lanes = type.getNumElements(), side = segmentLanesOf(type);
  // Each vector so far, with where it holds each lane of the result, or -1.
  SmallVector<std::pair<Value, SmallVector<int64_t>>> partial;
  for (auto [number, source] : llvm::enumerate(sources)) {
    auto places = llvm::map_to_vector(llvm::seq(side), [&](int64_t lane) {
      return std::cmp_equal(origin(lane).first, number) ? origin(lane).second : -1;
    });
    if (*llvm::max_element(places) >= 0)
      partial.emplace_back(source, places);
  }
  do {
    for (size_t at = 0; at < partial.size(); ++at) {
      size_t next = std::min(at + 1, partial.size() - 1);
      auto &[first, inFirst] = partial[at];
      auto [second, inSecond] = partial[next];
      auto positions = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> int64_t {
        int64_t own = lane % side, segment = lane - own;
        return inFirst[own] >= 0    ? segment + inFirst[own]
               : inSecond[own] >= 0 ? lanes + segment + inSecond[own]
                                    : vector::ShuffleOp::kPoisonIndex;
      });
      first = vector::ShuffleOp::create(b, first, second, positions);
      for (int64_t own = 0; own < side; ++own)
        inFirst[own] = positions[own] < 0 ? -1 : own;
      if (next != at)
        partial.erase(partial.begin() + static_cast<int64_t>(next));
    }
  } while (partial.size() > 1);
  return partial[0].first;
}

static Value concatenate(IndexBuilder &b, ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors[0];
  Value low = concatenate(b, vectors.take_front(vectors.size() / 2));
  Value high = concatenate(b, vectors.drop_front(vectors.size() / 2));
  int64_t lanes = 2 * cast<VectorType>(low.getType()).getNumElements();
  return vector::ShuffleOp::create(b, low, high, llvm::to_vector(llvm::seq(lanes)));
}

Values loadRecords(IndexBuilder &b, Value address, VectorType type, int64_t fields) {
  int64_t side = segmentLanesOf(type), width = byteWidth(type.getElementType());
  Values chunks;
  for (int64_t chunk = 0; chunk < fields; ++chunk) {
    Values segments;
    for (int64_t lane = 0; lane < type.getNumElements(); lane += side)
      segments.push_back(LLVM::LoadOp::create(
          b, VectorType::get(side, type.getElementType()),
          addBytes(b, address, b.index((lane * fields + chunk * side) * width)), /*alignment=*/1));
    chunks.push_back(concatenate(b, segments));
  }
  return llvm::map_to_vector(llvm::seq(fields), [&](int64_t field) {
    return collectLanes(b, chunks, [&](int64_t lane) {
      int64_t at = lane * fields + field;
      return std::pair(at / side, at % side);
    });
  });
}

void storeRecords(IndexBuilder &b, ValueRange fields, Value address) {
  auto type = cast<VectorType>(fields[0].getType());
  int64_t side = segmentLanesOf(type), width = byteWidth(type.getElementType());
  int64_t count = std::ssize(fields);
  Values chunks = llvm::map_to_vector(llvm::seq(count), [&](int64_t chunk) {
    return collectLanes(b, fields, [&](int64_t lane) {
      int64_t at = chunk * side + lane;
      return std::pair(at % count, at / count);
    });
  });
  for (int64_t lane = 0; lane < type.getNumElements(); lane += side)
    for (auto [number, chunk] : llvm::enumerate(chunks)) {
      Value segment =
          vector::ShuffleOp::create(b, chunk, chunk, llvm::to_vector(llvm::seq(lane, lane + side)));
      int64_t first = lane * count + static_cast<int64_t>(number) * side;
      LLVM::StoreOp::create(b, segment, addBytes(b, address, b.index(first * width)),
                            /*alignment=*/1);
    }
}

} // namespace opsmith
