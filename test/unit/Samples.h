// A call of each standard op that has no routine, large enough for threads and scratch.
#ifndef OPSMITH_TEST_UNIT_SAMPLES_H
#define OPSMITH_TEST_UNIT_SAMPLES_H

#include "opsmith/abi.h"
#include <deque>
#include <string>
#include <variant>
#include <vector>

struct Dims {
  std::vector<int64_t> sizes;
  bool isTransposed = false;
  /// Whether it lies in the memory of the argument before it.
  bool overlaps = false;
};

/// The subscript `[[5, 1, 5, ...], ::2]`.
struct Picks {};

struct Sample {
  const char *op;
  std::vector<std::variant<Dims, int64_t, std::vector<int64_t>, std::vector<Dims>, Picks>>
      arguments;
};

const std::vector<Sample> &samples();

/// Owns the tensors of one call. They hold small integers, so that sums are exact in any order.
class SampleCall {
public:
  SampleCall(const Sample &sample, const OpsmithLibrary *library,
             DLDataType dtype = {kDLFloat, 32, 1});

  /// Fails if the op does not take the dtype.
  OpsmithStatus run(OpsmithContext *context = nullptr);
  /// The bytes of each tensor, those of inputs too.
  const std::deque<std::string> &contents() const { return buffers; }

private:
  DLTensor makeTensor(const Dims &dims);
  OpsmithValue makeList(const std::vector<Dims> &items);
  OpsmithValue makeSubscript();
  void makeResult();

  const OpsmithOp *op;
  DLDataType dtype;
  std::deque<std::string> buffers;
  std::deque<std::vector<int64_t>> integers;
  std::deque<std::vector<DLTensor>> tensors;
  std::vector<OpsmithSubscriptPart> parts;
  std::vector<OpsmithValue> arguments, results;
};

#endif // OPSMITH_TEST_UNIT_SAMPLES_H
