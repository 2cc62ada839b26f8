// The JIT in a host that lives long, forks, and has signal handlers.
#include "opsmith/jit.hpp"
#include "test/unit/Tensors.h"
#include <atomic>
#include <filesystem>
#include <fstream>
#include <gmock/gmock.h>
#include <malloc.h>
#include <thread>

namespace {

/// Compiles an op that fills with this number, and returns what it wrote.
int fillWith(int number) {
  std::string source = "opsmith.def @f() -> (%y: f32[1]) { map %y[%i] { %v = constant " +
                       std::to_string(number) + " : f32 yield %v : f32 } }";
  Floats y{1};
  opsmith::Jit::fromSource(source)["f"]({}, {y.tensor});
  return static_cast<int>(y.values[0]);
}

std::string lineOfStatus(const std::string &name) {
  std::ifstream file("/proc/self/status");
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(name))
      return line.substr(name.size());
  return "";
}

struct JitHostTest : testing::Test {
  void SetUp() override {
    setenv("OPSMITH_CACHE_DIR", folder.c_str(), 1);
    setenv("OPSMITH_CACHE_MB", "1", 1);
  }

  void TearDown() override {
    setenv("OPSMITH_CACHE_MB", "0", 1);
    std::filesystem::remove_all(folder);
  }

  /// One load in ten is of a new source, and the rest are in the cache.
  static void expectFlatMemory(int loads) {
    auto load = [](int first, int end) {
      for (int i = first; i < end; ++i)
        ASSERT_EQ(fillWith(i / 10), i / 10);
    };
    load(0, 30);
    int64_t heap = mallinfo2().uordblks, kilobytes = std::stol(lineOfStatus("VmSize:"));
    load(30, loads);
    heap = static_cast<int64_t>(mallinfo2().uordblks) - heap;
    kilobytes = std::stol(lineOfStatus("VmSize:")) - kilobytes;
    std::cout << loads << " loads: the heap grew by " << heap / 1024 << " KB, and the mappings by "
              << kilobytes << " KB\n";
    EXPECT_LT(heap, 128 * 1024);
    EXPECT_LT(kilobytes, 1024);
  }

  std::string folder = testing::TempDir() + "opsmith-cache-" + std::to_string(getpid());
};

TEST_F(JitHostTest, MemoryIsFlatOver300Loads) { expectFlatMemory(300); }

TEST_F(JitHostTest, DISABLED_MemoryIsFlatOver10000Loads) { expectFlatMemory(10'000); }

TEST_F(JitHostTest, ThreadsLoadAndUnloadAtOnce) {
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([] {
      for (int i = 0; i < 6; ++i)
        EXPECT_EQ(fillWith(i % 3), i % 3);
    });
}

TEST_F(JitHostTest, LeavesTheHostsSignalsAlone) {
  ASSERT_EQ(fillWith(7), 7);
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
}

TEST(JitHostDeathTest, AChildCompilesThoughAThreadWasCompiling) {
  std::atomic<bool> isDone = false;
  std::jthread compiler([&] {
    while (!isDone)
      fillWith(1), usleep(1000);
  });
  GTEST_FLAG_SET(death_test_style, "fast");
  for (int i = 0; i < 5; ++i) {
    usleep(7000 * i);
    EXPECT_EXIT((alarm(60), _Exit(fillWith(2))), testing::ExitedWithCode(2), "");
  }
  isDone = true;
}

} // namespace
