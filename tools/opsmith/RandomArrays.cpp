#include "tools/opsmith/RandomArrays.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include <random>

using namespace llvm;

namespace opsmith {

bool namesRandomArray(StringRef text) {
  return text.contains('[') && parseDType(text.split('[').first.trim());
}

static bool parseIntegers(StringRef text, SmallVectorImpl<int64_t> &numbers) {
  return text.trim().empty() || all_of(split(text, ','), [&](StringRef word) {
           return to_integer(word.trim(), numbers.emplace_back(), 10);
         });
}

/// A float is one of 256 evenly spaced values, which even a bfloat16 tells apart.
static void fillAtRandom(const Array &array, uint64_t bound, uint64_t seed) {
  constexpr size_t steps = 256;
  DLDataType type = array.getTensor().dtype;
  size_t width = type.bits / (type.code == kDLComplex ? 16 : 8);
  bool isFloat = type.code == kDLFloat || type.code == kDLBfloat || type.code == kDLComplex;
  const fltSemantics &format = type.code == kDLBfloat ? APFloat::BFloat()
                               : width == 2           ? APFloat::IEEEhalf()
                               : width == 4           ? APFloat::IEEEsingle()
                                                      : APFloat::IEEEdouble();
  std::array<uint64_t, steps> floats{};
  for (auto [step, bits] : enumerate(floats)) {
    APFloat value(static_cast<double>(bound) * (static_cast<double>(step) + 0.5) / steps);
    bool isInexact = false;
    value.convert(format, APFloat::rmTowardZero, &isInexact);
    bits = value.bitcastToAPInt().getZExtValue();
  }
  std::mt19937_64 random(seed);
  MutableArrayRef<char> memory = array.getMemory();
  for (size_t at = 0; at < memory.size(); at += width) {
    uint64_t bits = isFloat ? floats[random() % steps] : random() % bound;
    std::memcpy(&memory[at], &bits, width);
  }
}

Expected<Array> makeRandomArray(StringRef text, uint64_t seed) {
  SmallVector<StringRef> parts;
  SmallVector<int64_t> shape, strides;
  Regex form(R"(^ *([a-z0-9]+) *\[([^]]*)\] *(strides *\[([^]]*)\])? *(below *([0-9]+))? *$)");
  if (!form.match(text, &parts) || !parseIntegers(parts[2], shape) ||
      !parseIntegers(parts[4], strides) || any_of(shape, [](int64_t size) { return size < 0; }))
    return createStringError("'" + text +
                             "' is not a random tensor such as 'f32[20, 30]', "
                             "'f32[20, 30] strides [1, 20]' or 'i64[20] below 1000'");
  if (shape.size() > OPSMITH_MAX_RANK)
    return createStringError("'" + text + "' has over " + Twine(OPSMITH_MAX_RANK) + " dimensions");
  if (!parts[3].empty() && strides.size() != shape.size())
    return createStringError("'" + text + "' needs a stride for each dimension");
  DType dtype = parseDType(parts[1]).value_or(DTYPE_F32);
  uint64_t bound = dtype == DTYPE_BOOL ? 2 : dtype < DTYPE_F16 ? 100 : 1;
  if (!parts[5].empty() && (!to_integer(parts[6], bound, 10) || !bound ||
                            !number_fits(bound - 1, dtype == DTYPE_BOOL ? DTYPE_U8 : dtype) ||
                            (dtype == DTYPE_BOOL && bound > 2)))
    return createStringError("in '" + text + "', the bound must be positive, and fit the dtype");
  Expected<Array> array = Array::create(dtype, shape, strides);
  if (array)
    fillAtRandom(*array, bound, seed);
  return array;
}

} // namespace opsmith
