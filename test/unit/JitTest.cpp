// The JIT's C API and its C++ wrapper.
#include "opsmith/jit.hpp"
#include "test/unit/Tensors.h"
#include <gmock/gmock.h>
#include <thread>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view source = R"(
opsmith.def @scale<T: number>(%x: T[*%s], %factor: T = 2, %unused: index[%a, %b] = 0) -> (%y: T[*%s]) {
  map %y[%i] {
    %v = load %x[%i] : T
    %scaled = mul %v, %factor : T
    yield %scaled : T
  }
})";

TEST(JitTest, CompilesOncePerDTypeAndNeverForAShape) {
  opsmith::Jit jit = opsmith::Jit::fromSource(source);
  EXPECT_EQ(jit.kernelCount(), 0);
  Floats vector{3}, cube{2, 300, 400};
  jit["scale"]({vector.tensor}, {vector.tensor});
  jit["scale"]({cube.tensor, 0.5, {1, 2}}, {cube.tensor});
  EXPECT_THAT(vector.values, ElementsAre(2, 4, 6));
  EXPECT_EQ(cube.values.back(), 120000);
  EXPECT_EQ(jit.kernelCount(), 1);
  vector.tensor.dtype.code = kDLInt;
  jit["scale"]({vector.tensor}, {vector.tensor});
  EXPECT_EQ(jit.kernelCount(), 2);
}

TEST(JitTest, FirstCallsMayRace) {
  opsmith::Jit jit = opsmith::Jit::fromSource(source);
  std::vector<std::jthread> threads(6);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      Floats x{2};
      jit["scale"]({x.tensor, 3}, {x.tensor});
      EXPECT_THAT(x.values, ElementsAre(3, 6));
    });
  threads.clear();
  EXPECT_EQ(jit.kernelCount(), 1);
}

TEST(JitTest, AnOpOutlivesItsJitAndThrowsRefusals) {
  opsmith::Op scale = opsmith::Jit::fromSource(source)["scale"];
  Floats x{2, 5}, wrong{3};
  EXPECT_EQ(scale.infer({x.tensor}).at(0).dims[1], 5);
  EXPECT_THAT([&] { scale({x.tensor}, {wrong.tensor}); },
              testing::ThrowsMessage<opsmith::Error>(HasSubstr("'y' must have shape (2, 5)")));
  EXPECT_THROW(opsmith::Jit::fromSource(source)["absent"], opsmith::Error);
  EXPECT_THROW(opsmith::Jit::fromSource(source, {false, "z80"}), opsmith::Error);
  EXPECT_THROW(opsmith::Jit::fromFile("/absent.mlir"), opsmith::Error);
}

TEST(JitTest, ExplainsACallWithOrWithoutItsResults) {
  opsmith::Op scale = opsmith::Jit::fromSource(source)["scale"];
  Floats x{20, 50}, wrong{3};
  EXPECT_THAT(scale.explain({x.tensor}), HasSubstr("reads 4 kB (x), writes 4 kB (y), 1 kflop"));
  EXPECT_THAT(scale.explain({x.tensor}, {x.tensor}), HasSubstr(":3: map %y[%i] {"));
  EXPECT_EQ(x.values.back(), 1000);
  EXPECT_THAT([&] { scale.explain({x.tensor}, {wrong.tensor}); },
              testing::ThrowsMessage<opsmith::Error>(HasSubstr("'y' must have shape (20, 50)")));
}

TEST(JitTest, RunAllReturnsAListBesideATensor) {
  opsmith::Op op = opsmith::Jit::fromSource(R"(
opsmith.def @rows(%x: f32[%n, %m]) -> (%rows: list<%n, f32[%m]>, %firsts: f32[%n]) {
  %rows[%i][%j] = %x[%i, %j]
  %firsts[%i] = %x[%i, 0]
})")["rows"];
  const float x[2][2] = {{1, 2}, {3, 4}};
  std::vector<std::vector<opsmith::Tensor>> results = op.runAll({opsmith::View(x)});
  EXPECT_THAT(results.at(0).at(1).elements<float>(), ElementsAre(3, 4));
  EXPECT_THAT(results.at(1).at(0).elements<float>(), ElementsAre(1, 3));
  EXPECT_THAT([&] { op.run<2>({opsmith::View(x)}); },
              testing::ThrowsMessage<opsmith::Error>(testing::HasSubstr("use runAll")));
}

TEST(JitTest, ASourceErrorHasItsPlace) {
  std::string_view bad = "\nopsmith.def @f(%x: 3)";
  OpsmithJit *jit = nullptr;
  EXPECT_EQ(opsmith_jit_from_source(bad.data(), bad.size(), "mine.mlir", nullptr, &jit),
            OPSMITH_ERROR_COMPILE);
  EXPECT_STREQ(opsmith_jit_error(jit),
               "mine.mlir:2:20: error: expected a dtype or a type variable\n"
               "opsmith.def @f(%x: 3)\n"
               "                   ^");
  EXPECT_EQ(opsmith_jit_library(jit), nullptr);
  opsmith_jit_destroy(jit);

  OpsmithJitOptions unset = {};
  EXPECT_EQ(opsmith_jit_from_file("x", &unset, &jit), OPSMITH_ERROR_VALUE);
  EXPECT_STREQ(opsmith_jit_error(jit), "the options' size is not set");
  opsmith_jit_destroy(jit);
}

} // namespace
