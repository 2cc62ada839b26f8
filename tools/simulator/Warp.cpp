// Shuffles, votes, and the instructions of the tensor cores.
//
// A matrix of `mma.sync` is spread over the registers of a warp, and each thread's share is its
// *fragment*. The layouts here follow the PTX manual. test/codegen/gpu/fragments.test compares them
// with those of NVIDIA's CuTe, since the compiler could otherwise make the same mistake unnoticed.
#include "tools/simulator/Warp.h"
#include <bit>
#include <cmath>
#include <cstring>

namespace opsmith::simulator {

//===--- Shuffles and votes -----------------------------------------------===//

/// Each of these takes the mask of its members as its first operand.
template <uint32_t (*resultOf)(const Warp &, unsigned lane)>
static const char *inEachLane(const Warp &warp) {
  for (unsigned lane = 0; lane < WARP_THREADS; ++lane) {
    if (warp[lane]->operands[0] != UINT32_MAX)
      return "waits for only part of its warp";
    warp[lane]->results[0] = resultOf(warp, lane);
  }
  return nullptr;
}

static uint32_t valueIn(const Warp &warp, uint64_t lane) {
  return static_cast<uint32_t>(warp[lane % WARP_THREADS]->operands[1]);
}

static uint32_t lanesWith(const Warp &warp, uint32_t value) {
  uint32_t lanes = 0;
  for (unsigned lane = 0; lane < WARP_THREADS; ++lane)
    lanes |= uint32_t{valueIn(warp, lane) == value} << lane;
  return lanes;
}

static uint32_t nothing(const Warp &, unsigned) { return 0; }
static uint32_t shuffle(const Warp &warp, unsigned lane) {
  return valueIn(warp, warp[lane]->operands[2]);
}
static uint32_t butterfly(const Warp &warp, unsigned lane) {
  return valueIn(warp, lane ^ warp[lane]->operands[2]);
}
static uint32_t voteAny(const Warp &warp, unsigned) { return lanesWith(warp, 1) != 0; }
static uint32_t matchAny(const Warp &warp, unsigned lane) {
  return lanesWith(warp, valueIn(warp, lane));
}

//===--- Tensor cores -----------------------------------------------------===//

/// `ldmatrix.x4` loads four matrices of 8 by 8 halves. Threads 8m to 8m + 7 point to the rows of
/// matrix m, of which thread t gets elements 2 * (t % 4) and the next, of row t / 4.
template <bool isTransposed>
static const char *loadMatrices(const Warp &warp) {
  for (unsigned lane = 0; lane < WARP_THREADS; ++lane)
    for (unsigned matrix = 0; matrix < 4; ++matrix) {
      auto element = [&](unsigned row, unsigned column) -> uint32_t {
        if (isTransposed)
          std::swap(row, column);
        return reinterpret_cast<const uint16_t *>(warp[8 * matrix + row]->operands[0])[column];
      };
      warp[lane]->results[matrix] =
          element(lane / 4, 2 * (lane % 4)) | element(lane / 4, 2 * (lane % 4) + 1) << 16;
    }
  return nullptr;
}

namespace {

/// The kinds of factors. Each has a width in bits, and turns those low bits into a number.
struct F16 {
  static constexpr unsigned bits = 16;
  static double decode(uint32_t half) {
    uint32_t magnitude = (half & 0x7fff) << 13;
    float number = (half & 0x7c00) == 0x7c00 ? std::bit_cast<float>(magnitude | 0x7f800000)
                                             : std::bit_cast<float>(magnitude) * 0x1p112F;
    return half & 0x8000 ? -number : number;
  }
};
struct Bf16 {
  static constexpr unsigned bits = 16;
  static double decode(uint32_t half) { return std::bit_cast<float>(half << 16); }
};
struct Tf32 {
  static constexpr unsigned bits = 32;
  static double decode(uint32_t word) { return std::bit_cast<float>(word & ~0x1fffU); }
};
struct S8 {
  static constexpr unsigned bits = 8;
  static double decode(uint32_t byte) { return static_cast<int8_t>(byte); }
};
struct U8 {
  static constexpr unsigned bits = 8;
  static double decode(uint32_t byte) { return static_cast<uint8_t>(byte); }
};

} // namespace

/// `mma.sync` adds A times B to C, where A has 16 rows, B has 8 columns, and the depth is 32 bytes.
/// Its operands are four registers of A, two of B and four of C. With `g = lane / 4` and
/// `t = lane % 4`:
///
///   A: word t of row g, of row g + 8, and word t + 4 of those two rows
///   B: words t and t + 4 of column g
///   C: columns 2t and 2t + 1 of row g, and of row g + 8
///
/// How the hardware rounds such a sum is not specified. This rounds it once.
template <typename Left, typename Right = Left>
static const char *multiplyMatrices(const Warp &warp) {
  constexpr unsigned perWord = 32 / Left::bits, depth = 8 * perWord;
  double rows[16][depth], columns[8][depth];
  for (unsigned lane = 0; lane < WARP_THREADS; ++lane)
    for (unsigned i = 0; i < perWord; ++i) {
      auto bitsOf = [&](unsigned operand) {
        return static_cast<uint32_t>(warp[lane]->operands[operand] >> (i * Left::bits));
      };
      for (unsigned a = 0; a < 4; ++a)
        rows[lane / 4 + 8 * (a % 2)][(lane % 4 + 4 * (a / 2)) * perWord + i] =
            Left::decode(bitsOf(a));
      for (unsigned b = 0; b < 2; ++b)
        columns[lane / 4][(lane % 4 + 4 * b) * perWord + i] = Right::decode(bitsOf(4 + b));
    }
  for (unsigned lane = 0; lane < WARP_THREADS; ++lane)
    for (unsigned c = 0; c < 4; ++c) {
      double sum = 0;
      for (unsigned k = 0; k < depth; ++k)
        sum += rows[lane / 4 + 8 * (c / 2)][k] * columns[2 * (lane % 4) + c % 2][k];
      auto old = static_cast<uint32_t>(warp[lane]->operands[6 + c]);
      warp[lane]->results[c] =
          Left::bits == 8
              ? old + static_cast<uint32_t>(std::lround(sum))
              : std::bit_cast<uint32_t>(static_cast<float>(sum + std::bit_cast<float>(old)));
    }
  return nullptr;
}

const llvm::StringMap<WarpInstruction> &warpInstructions() {
  static const auto &all = *new llvm::StringMap<WarpInstruction>{
      {"bar.warp.sync", inEachLane<nothing>},
      {"shfl.sync.idx.i32", inEachLane<shuffle>},
      {"shfl.sync.bfly.i32", inEachLane<butterfly>},
      {"vote.any.sync", inEachLane<voteAny>},
      {"match.any.sync.i32", inEachLane<matchAny>},
      {"ldmatrix.sync.aligned.m8n8.x4.b16.p3", loadMatrices<false>},
      {"ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3", loadMatrices<true>},
      {"mma.m16n8k16.row.col.f32.f32", multiplyMatrices<F16>},
      {"mma.m16n8k16.row.col.bf16", multiplyMatrices<Bf16>},
      {"mma.m16n8k8.row.col.tf32", multiplyMatrices<Tf32>},
      {"mma.m16n8k32.row.col.s8", multiplyMatrices<S8>},
      {"mma.m16n8k32.row.col.u8", multiplyMatrices<U8>},
      {"mma.m16n8k32.row.col.s8.u8", multiplyMatrices<S8, U8>},
      {"mma.m16n8k32.row.col.u8.s8", multiplyMatrices<U8, S8>},
  };
  return all;
}

} // namespace opsmith::simulator
