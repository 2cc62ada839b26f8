#include "tools/simulator/Memory.h"
#include "llvm/ADT/STLExtras.h"
#include <cstring>

namespace opsmith::simulator {

void Ranges::add(const void *begin, size_t bytes) {
  ranges.emplace(reinterpret_cast<uintptr_t>(begin), bytes);
}

bool Ranges::remove(const void *begin) {
  return !ranges.extract(reinterpret_cast<uintptr_t>(begin)).empty();
}

bool Ranges::contains(const void *begin, size_t bytes) const {
  auto address = reinterpret_cast<uintptr_t>(begin);
  return std::any_of(
      std::reverse_iterator(ranges.upper_bound(address)), ranges.rend(), [&](auto range) {
        return bytes <= range.second && address - range.first <= range.second - bytes;
      });
}

void Ranges::fill(uint8_t byte) const {
  for (auto [begin, bytes] : ranges)
    std::memset(reinterpret_cast<void *>(begin), byte, bytes);
}

void Journal::record(void *address, size_t bytes) {
  auto *first = static_cast<uint8_t *>(address);
  writes.emplace_back(first, bytes);
  replaced.insert(replaced.end(), first, first + bytes);
}

std::vector<uint8_t> Journal::read() const {
  std::vector<uint8_t> contents;
  for (auto [first, bytes] : writes)
    contents.insert(contents.end(), first, first + bytes);
  return contents;
}

void Journal::undo() const {
  const uint8_t *old = replaced.data() + replaced.size();
  for (auto [first, bytes] : llvm::reverse(writes))
    std::memcpy(first, old -= bytes, bytes);
}

} // namespace opsmith::simulator
