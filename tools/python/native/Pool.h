#ifndef OPSMITH_TOOLS_PYTHON_NATIVE_POOL_H
#define OPSMITH_TOOLS_PYTHON_NATIVE_POOL_H

#include <cstddef>
#include <memory_resource>

namespace opsmith::python {

/// Memory for the records of one call, which is on the stack unless there are many.
class Pool : public std::pmr::monotonic_buffer_resource {
public:
  Pool() : monotonic_buffer_resource(room, sizeof room) {}

private:
  alignas(std::max_align_t) std::byte room[4096];
};

} // namespace opsmith::python

#endif // OPSMITH_TOOLS_PYTHON_NATIVE_POOL_H
