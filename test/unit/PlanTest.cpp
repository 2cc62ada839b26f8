// The runtime's loop order and odometer.
#include "runtime/generated.h"
#include <array>
#include <gmock/gmock.h>
#include <map>
#include <random>

namespace {

using testing::ElementsAre;

constexpr int cursors = 2;
using Row = std::array<int64_t, 1 + cursors>; // an extent, and each cursor's step
using Point = std::array<int64_t, cursors>;

class Plan {
public:
  explicit Plan(const std::vector<Row> &axes, bool ordered = false, int64_t free = 0) {
    int64_t nest[] = {static_cast<int64_t>(axes.size()), cursors, 0, ordered, 0, free, 4, 4};
    opsmith_rt_plan(words, nest, reinterpret_cast<const int64_t *>(axes.data()));
  }

  Row row(int64_t number) const {
    const int64_t *at = words + PLAN_ORIGIN + cursors + number * (1 + cursors);
    return {at[0], at[1], at[2]};
  }

  int64_t mostShares() const { return words[PLAN_SHARES]; }
  int64_t ahead(int64_t cursor) const { return opsmith_rt_ahead(words, cursor, 4); }

  void visit(int64_t share, int64_t shares, std::vector<Point> &points) const {
    int64_t walk[WALK_OFFSETS + cursors + PLAN_ROWS];
    for (opsmith_rt_walk_begin(walk, words, share, shares); opsmith_rt_walk_next(walk, words);) {
      std::vector<Row> block{row(2), row(1), row(0)};
      for (int level = 0; level < BLOCK_RANK; ++level)
        block[BLOCK_RANK - 1 - level][0] = walk[level];
      enumerate(block, 0, {walk[WALK_OFFSETS], walk[WALK_OFFSETS + 1]}, points);
    }
  }

  static void enumerate(const std::vector<Row> &axes, size_t axis, Point at,
                        std::vector<Point> &points) {
    if (axis == axes.size())
      return points.push_back(at);
    for (int64_t i = 0; i < axes[axis][0]; ++i)
      enumerate(axes, axis + 1, {at[0] + i * axes[axis][1], at[1] + i * axes[axis][2]}, points);
  }

private:
  int64_t words[PLAN_ORIGIN + cursors + PLAN_ROWS * (1 + cursors)];
};

TEST(PlanTest, MergesDenseAxesInAnyOrderAndDirection) {
  EXPECT_THAT(Plan({{3, 4, 4}, {1, 99, 7}, {5, -12, -12}, {2, 60, 60}}).row(0),
              ElementsAre(30, 4, 4));
}

TEST(PlanTest, BringsAReadsFastAxisIntoTheRows) {
  Plan plan({{100, 40000, 4}, {100, 400, 400}, {100, 4, 40000}});
  EXPECT_THAT(plan.row(0), ElementsAre(100, 4, 40000));
  EXPECT_THAT(plan.row(1), ElementsAre(100, 40000, 4));
}

TEST(PlanTest, SharesCoverEveryPointOnceAndAnOrderedNestInOrder) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Row> axes(between(0, 5));
    for (Row &axis : axes)
      axis = {between(trial % 9 ? 1 : 0, axes.size() < 3 ? 70 : 5), between(-6, 6),
              between(-99, 99)};
    bool ordered = trial % 2;
    std::vector<Point> expected, actual;
    Plan::enumerate(axes, 0, {}, expected);
    for (int share = 0, shares = between(1, 7); share < shares; ++share)
      Plan(axes, ordered).visit(share, shares, actual);
    if (!ordered) {
      std::sort(expected.begin(), expected.end());
      std::sort(actual.begin(), actual.end());
    }
    ASSERT_EQ(actual, expected) << "trial " << trial;
  }
}

// The first cursor names the place on the free axis, and the second counts the other iterations.
TEST(PlanTest, SharesOfAnOrderedNestPartAlongAFreeAxisAndKeepTheOthersOrder) {
  for (int64_t step : {4, 400})
    for (int position = 0; position < 3; ++position) {
      std::vector<Row> axes{{5, 0, 8}, {7, 0, 1}};
      axes.insert(axes.begin() + position, {200, step, 0});
      Plan plan(axes, /*ordered=*/true, /*free=*/1 << position);
      ASSERT_EQ(plan.mostShares(), step == 4 ? 3 : 200);
      std::map<int64_t, std::vector<int64_t>> visits, shares;
      for (int share = 0; share < 3; ++share) {
        std::vector<Point> points;
        plan.visit(share, 3, points);
        for (auto [place, count] : points) {
          visits[place].push_back(count);
          shares[place].push_back(share);
        }
      }
      for (int64_t place = 0; place < 200 * step; place += step) {
        ASSERT_THAT(visits[place], testing::SizeIs(35));
        EXPECT_TRUE(std::ranges::is_sorted(visits[place]));
        EXPECT_THAT(shares[place], testing::Each(shares[place][0]));
      }
    }
  EXPECT_EQ(Plan({{200, 4, 4}}, /*ordered=*/true).mostShares(), 1);
}

TEST(PlanTest, LooksAheadAlongALongRowAndOverTheGapsBetweenShortOnes) {
  EXPECT_EQ(Plan({{100000, 4, 8}}).ahead(1), 2 * PREFETCH_BYTES);
  EXPECT_EQ(Plan({{1000, 256, 9000}, {64, 4, 4}}).ahead(1), 9000 * PREFETCH_BYTES / 256);
  EXPECT_EQ(Plan({{100000, 4, 400}}).ahead(1), 0);
  EXPECT_EQ(Plan({{100, 4, 4}}).ahead(1), 0);
}

} // namespace
