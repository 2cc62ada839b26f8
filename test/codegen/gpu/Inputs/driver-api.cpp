#include "runtime/cuda/driver.h"
#include <array>
#include <cuda.h>

template <typename Result, typename... Parameters>
constexpr auto widthsOf(Result (*)(Parameters...)) {
  return std::array{sizeof(Result), sizeof(Parameters)...};
}

#define CHECK_FUNCTION(name, parameters)                                                           \
  static_assert(widthsOf(decltype(&name){}) == widthsOf(decltype(Driver::name){}));
OPSMITH_DRIVER_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_ATTRIBUTE(name) static_assert(int{ATTRIBUTE_##name} == CU_DEVICE_ATTRIBUTE_##name)
CHECK_ATTRIBUTE(MAX_GRID_DIM_X);
CHECK_ATTRIBUTE(MULTIPROCESSOR_COUNT);
CHECK_ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR);
CHECK_ATTRIBUTE(COMPUTE_CAPABILITY_MINOR);
static_assert(int{STREAM_CAPTURE_MODE_RELAXED} == CU_STREAM_CAPTURE_MODE_RELAXED);
