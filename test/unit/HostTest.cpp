// The standard ops in a host that runs out of memory, has threads of its own, or forks.
#include "test/unit/Allocator.h"
#include "test/unit/Samples.h"
#include <gmock/gmock.h>
#include <thread>

extern "C" {
const OpsmithLibrary *opsmith_library_std();
void GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags);
void omp_set_num_threads(int threads);
}

namespace {

std::deque<std::string> contentsAfter(const Sample &sample, int threads) {
  OpsmithContext context = opsmith_context();
  context.threads = threads;
  SampleCall call(sample, opsmith_library_std());
  EXPECT_EQ(call.run(&context), OPSMITH_OK) << context.message;
  return call.contents();
}

void expectSerialResults() {
  omp_set_num_threads(3);
  for (const Sample &sample : samples())
    EXPECT_TRUE(contentsAfter(sample, 0) == contentsAfter(sample, 1)) << sample.op;
}

TEST(HostTest, EachOpWithoutARoutineHasASample) {
  const OpsmithLibrary *library = opsmith_library_std();
  for (const OpsmithOp *op : std::vector(library->ops, library->ops + library->op_count))
    EXPECT_NE(std::ranges::count(samples(), std::string(op->name), &Sample::op) > 0,
              (op->flags & OPSMITH_OP_FLAG_CALLS_ROUTINES) != 0)
        << op->name;
}

TEST(HostTest, ThreadsCallAtOnce) {
  std::vector<std::jthread> threads(6);
  for (std::jthread &thread : threads)
    thread = std::jthread(expectSerialResults);
}

TEST(HostTest, MembersOfTheHostsTeamCall) {
  GOMP_parallel([](void *) { expectSerialResults(); }, nullptr, 3, 0);
}

TEST(HostTest, EachAllocationFailsInTurn) {
  int failures = 0;
  for (const Sample &sample : samples()) {
    SampleCall call(sample, opsmith_library_std());
    std::deque<std::string> before = call.contents();
    for (int granted = 0;; ++granted, ++failures) {
      OpsmithContext context = opsmith_context();
      Allocator allocator(context);
      allocator.grants = granted;
      OpsmithStatus status = call.run(&context);
      EXPECT_EQ(allocator.taken, allocator.returned) << sample.op;
      if (status == OPSMITH_OK)
        break;
      ASSERT_EQ(status, OPSMITH_ERROR_MEMORY) << context.message;
      ASSERT_TRUE(call.contents() == before) << sample.op;
    }
    EXPECT_TRUE(call.contents() == contentsAfter(sample, 1)) << sample.op;
  }
  EXPECT_GE(failures, 8);
}

TEST(HostDeathTest, AForkedChildCalls) {
  expectSerialResults();
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT((alarm(100), expectSerialResults(), _Exit(HasFailure())), testing::ExitedWithCode(0),
              "");
}

} // namespace
