// The arithmetic that the runtime does for a GPU's kernels, at sizes that no simulator could run.
#include "runtime/cuda/grid.h"
#include <array>
#include <gmock/gmock.h>
#include <random>
#include <set>

namespace {

/// As a kernel of that width divides.
template <typename Word>
Word quotient(Word dividend, const int64_t *divisor) {
  auto multiplier = static_cast<Word>(divisor[sizeof(Word) == 4 ? DIVISOR_NARROW : DIVISOR_WIDE]);
  auto high =
      static_cast<Word>(static_cast<__uint128_t>(dividend) * multiplier >> 8 * sizeof(Word));
  return static_cast<Word>(high + dividend) >> divisor[DIVISOR_SHIFT];
}

template <typename Word>
void checkDivision() {
  constexpr Word most = std::numeric_limits<Word>::max() / 2;
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
  std::set<Word> edges;
  for (Word power = 1; power; power *= 2)
    edges.insert({power - 2, power - 1, power, power + 1, power + 2, power / 3,
                  static_cast<Word>(random() % power)});
  edges.erase(edges.upper_bound(most), edges.end());
  for (Word divisor : std::ranges::subrange(edges.upper_bound(0), edges.end())) {
    int64_t words[DIVISOR_WORDS];
    opsmith_rt_divisor(words, static_cast<int64_t>(divisor));
    for (Word edge : edges)
      for (Word multiple = edge - edge % divisor; Word n : {edge, multiple, multiple - !!multiple})
        ASSERT_EQ(quotient(n, words), n / divisor) << n << " / " << divisor;
  }
}

TEST(DivisorTest, IsExactIn32Bits) { checkDivision<uint32_t>(); }
TEST(DivisorTest, IsExactIn64Bits) { checkDivision<uint64_t>(); }

constexpr int64_t mostBlocks = 6000, stride = mostBlocks * BLOCK_THREADS;

/// A copy of one-byte elements. Each axis has an extent and two steps, the outermost first.
Grid layOut(const std::vector<std::array<int64_t, 3>> &axes, uint64_t reach = 0) {
  const int64_t nest[] = {static_cast<int64_t>(axes.size()), 2, 0, 0, 0, 0, 1, 1};
  const int64_t kernel[] = {0, 1, MOST_GRID_AXES, 1, 0, 0, 0, 1, 0, CURSOR_SHARED, 1, 0};
  int64_t plan[PLAN_ORIGIN + 2 + PLAN_ROWS * 3], words[PARAMETER_WORDS] = {};
  opsmith_rt_plan(plan, nest, reinterpret_cast<const int64_t *>(axes.data()));
  Grid grid;
  opsmith_rt_lay_out_grid(&grid, words, kernel, plan, reach, mostBlocks);
  return grid;
}

TEST(GridTest, HasNoMoreBlocksThanWorkOrThanTheDeviceAllows) {
  EXPECT_EQ(layOut({{1, 1, 1}}).blocks, 1);
  EXPECT_EQ(layOut({{BLOCK_THREADS + 1, 1, 1}}).blocks, 2);
  EXPECT_EQ(layOut({{INT64_MAX, 1, 1}}).blocks, mostBlocks);
}

TEST(GridTest, IsNarrowWhileTheCallsReachFits) {
  EXPECT_EQ(layOut({{5, 1, 1}}, INT32_MAX - 1).form, 0);
  EXPECT_EQ(layOut({{5, 1, 1}}, 1ULL << 31).form, FORM_WIDE);
  EXPECT_EQ(layOut({{5, 1, 1}}, 1ULL << 32).form, FORM_WIDE);
  EXPECT_EQ(layOut({{64, 64, 1}, {64, 1, 64}}, 1ULL << 63).form, FORM_TILED | FORM_WIDE);
}

TEST(GridTest, IsWideIfTheLoopCountersLastStepWouldOverflow) {
  EXPECT_EQ(layOut({{(1LL << 31) - stride, 1, 1}}).form, 0);
  EXPECT_EQ(layOut({{(1LL << 31) - stride + 1, 1, 1}}).form, FORM_WIDE);
}

TEST(GridTest, IsWideIfATiledAxisIsLongThoughItsTilesAreFew) {
  EXPECT_EQ(layOut({{32, 1LL << 30, 1}, {1LL << 30, 1, 32}}).form, FORM_TILED);
  EXPECT_EQ(layOut({{32, 1LL << 31, 1}, {1LL << 31, 1, 32}}).form, FORM_TILED | FORM_WIDE);
}

} // namespace
