// Each standard op against its -O0 code, in each dtype that it takes.
#include "test/unit/Samples.h"
#include <gmock/gmock.h>

extern "C" const OpsmithLibrary *opsmith_library_std(), *opsmith_library_reference();

namespace {

template <typename Float>
void expectClose(const std::string &actual, const std::string &expected) {
  auto floats = [](const std::string &bytes) {
    std::vector<Float> values(bytes.size() / sizeof(Float));
    memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  };
  EXPECT_THAT(floats(actual), testing::Pointwise(testing::DoubleNear(1e-5), floats(expected)));
}

TEST(ReferenceTest, FastCodeAgrees) {
  const DLDataType dtypes[] = {{kDLFloat, 32, 1},      {kDLFloat, 64, 1}, {kDLFloat, 16, 1},
                               {kDLBfloat, 16, 1},     {kDLUInt, 8, 1},   {kDLInt, 16, 1},
                               {kDLInt, 32, 1},        {kDLInt, 64, 1},   {kDLComplex, 64, 1},
                               {OPSMITH_DL_BOOL, 8, 1}};
  int compared = 0;
  for (const Sample &sample : samples())
    for (DLDataType dtype : dtypes) {
      SCOPED_TRACE(testing::Message() << sample.op << " " << +dtype.code << " " << +dtype.bits);
      SampleCall fast(sample, opsmith_library_std(), dtype);
      SampleCall slow(sample, opsmith_library_reference(), dtype);
      OpsmithStatus status = slow.run();
      ASSERT_EQ(fast.run(), status);
      ASSERT_THAT(status, testing::AnyOf(OPSMITH_OK, OPSMITH_ERROR_TYPE));
      std::string name = sample.op;
      bool rounds = status == OPSMITH_OK && (name == "softmax" || name == "layer_norm");
      if (rounds && dtype.bits == 16)
        continue;
      compared += status == OPSMITH_OK;
      if (!rounds)
        EXPECT_TRUE(fast.contents() == slow.contents());
      else if (dtype.bits == 32)
        expectClose<float>(fast.contents().back(), slow.contents().back());
      else
        expectClose<double>(fast.contents().back(), slow.contents().back());
    }
  EXPECT_GT(compared, 200);
}

} // namespace
