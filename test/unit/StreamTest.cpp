// A GPU call from C, with the host's stream and allocator, in the simulator.
#include "opsmith/jit.hpp"
#include "test/unit/Tensors.h"
#include "tools/simulator/Control.h"
#include <gmock/gmock.h>

extern "C" {
opsmith::simulator::Control *opsmith_simulator_control();
int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags);
int cuMemHostUnregister(void *memory);
}

namespace {

using testing::ElementsAre;

constexpr std::string_view source = R"(
opsmith.def @reverse(%x: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %v = load %x[%n - 1 - %i] : f32
    yield %v : f32
  }
})";

struct StreamTest : testing::Test {
  StreamTest() {
    x.tensor.device = {kDLCUDA, 1};
    cuMemHostRegister_v2(x.values.data(), 3 * sizeof(float), 0);
    context.allocator = this;
    context.allocate = [](void *test, DLDevice device, size_t bytes, size_t) -> void * {
      auto &self = *static_cast<StreamTest *>(test);
      self.events.push_back("allocate on " + std::to_string(device.device_id));
      return self.isFull || cuMemHostRegister_v2(self.scratch, bytes, 0) ? nullptr : self.scratch;
    };
    context.release = [](void *test, DLDevice, void *memory) {
      static_cast<StreamTest *>(test)->events.emplace_back("release");
      cuMemHostUnregister(memory);
    };
  }
  ~StreamTest() override { cuMemHostUnregister(x.values.data()); }

  OpsmithStatus reverseInPlace() {
    OpsmithValue tensor = opsmith_tensor(x);
    return opsmith_call(jit["reverse"].get(), &tensor, 1, &tensor, 1, &context);
  }

  opsmith::Jit jit = opsmith::Jit::fromSource(source);
  const opsmith::simulator::Control &control = *opsmith_simulator_control();
  OpsmithContext context = opsmith_context();
  Floats x{3};
  alignas(64) char scratch[64] = {};
  bool isFull = false;
  std::vector<std::string> events;
};

TEST_F(StreamTest, UsesTheContextsStreamAndAllocator) {
  context.stream = this;
  ASSERT_EQ(reverseInPlace(), OPSMITH_OK) << context.message;
  EXPECT_THAT(x.values, ElementsAre(3, 2, 1));
  EXPECT_THAT(events, ElementsAre("allocate on 1", "release"));
  EXPECT_EQ(control.stream, this);
}

TEST_F(StreamTest, TheContextCanForbidWaiting) {
  opsmith::Op pick = opsmith::Jit::fromSource(R"(
opsmith.def @pick(%x: f32[%n], %i: i64) -> (%y: f32[%n]) {
  map %y[%j] {
    %loaded = cast %i : i64 to index
    %v = load %x[%loaded] : f32
    yield %v : f32
  }
})")["pick"];
  Floats y{3};
  y.tensor.device = x.tensor.device;
  cuMemHostRegister_v2(y.values.data(), 3 * sizeof(float), 0);
  EXPECT_THROW(pick({x.tensor, 3}, {y.tensor}, &context), opsmith::Error);
  EXPECT_THAT(y.values, ElementsAre(1, 2, 3));
  int64_t waits = control.synchronizations;
  context.flags = OPSMITH_CONTEXT_FLAG_NO_WAIT;
  pick({x.tensor, 3}, {y.tensor}, &context);
  EXPECT_THAT(y.values, ElementsAre(0, 0, 0));
  EXPECT_EQ(control.synchronizations, waits);
  cuMemHostUnregister(y.values.data());
}

TEST_F(StreamTest, WithoutScratchItLaunchesNothing) {
  isFull = true;
  int64_t launches = control.launches;
  EXPECT_EQ(reverseInPlace(), OPSMITH_ERROR_MEMORY);
  EXPECT_EQ(control.launches, launches);
  EXPECT_EQ(control.currentContexts, 0);
}

} // namespace
