// The memory that a simulated kernel may touch, and a record of what it wrote.
#ifndef OPSMITH_TOOLS_SIMULATOR_MEMORY_H
#define OPSMITH_TOOLS_SIMULATOR_MEMORY_H

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace opsmith::simulator {

/// Ranges of addresses. They may overlap, as views do.
class Ranges {
public:
  void add(const void *begin, size_t bytes);
  /// Removes one range that starts there, and returns whether there was one.
  bool remove(const void *begin);
  /// Whether one range holds all those bytes.
  bool contains(const void *begin, size_t bytes) const;
  void fill(uint8_t byte) const;

private:
  std::multimap<uintptr_t, size_t> ranges;
};

/// Writes, in order, each with the bytes that it replaced.
class Journal {
public:
  void record(void *address, size_t bytes);
  /// What is now at the places that were written.
  std::vector<uint8_t> read() const;
  void undo() const;
  size_t size() const { return writes.size(); }

private:
  std::vector<std::pair<uint8_t *, size_t>> writes;
  std::vector<uint8_t> replaced;
};

} // namespace opsmith::simulator

#endif // OPSMITH_TOOLS_SIMULATOR_MEMORY_H
