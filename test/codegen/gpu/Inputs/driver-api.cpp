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

#define CHECK_NUMBER(name) static_assert(int{name} == CU_##name)
CHECK_NUMBER(STREAM_CAPTURE_MODE_RELAXED);
CHECK_NUMBER(FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
CHECK_NUMBER(JIT_ERROR_LOG_BUFFER);
CHECK_NUMBER(JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
CHECK_NUMBER(MEMHOSTALLOC_PORTABLE);
CHECK_NUMBER(MEMHOSTALLOC_DEVICEMAP);
static_assert(int{DRIVER_OUT_OF_MEMORY} == CUDA_ERROR_OUT_OF_MEMORY);
