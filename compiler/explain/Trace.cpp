#include "compiler/explain/Trace.h"

// libgomp's ABI. Its header belongs to GCC, and Clang's belongs to another runtime.
extern "C" int omp_get_thread_num();

using namespace mlir;

namespace opsmith::explaining {

bool Tally::add(int64_t count) {
  Slot &own = slots[omp_get_thread_num() % slots.size()];
  own.hits.fetch_add(1, std::memory_order_relaxed);
  own.total.fetch_add(count, std::memory_order_relaxed);
  for (int64_t known = greatest.load(std::memory_order_relaxed); count > known;)
    if (greatest.compare_exchange_weak(known, count))
      return true;
  return false;
}

int64_t Tally::getHits() const {
  return llvm::sum_of(llvm::map_range(slots, [](const Slot &slot) { return slot.hits.load(); }));
}

int64_t Tally::getTotal() const {
  return llvm::sum_of(llvm::map_range(slots, [](const Slot &slot) { return slot.total.load(); }));
}

int64_t Tally::getThreads() const {
  return llvm::count_if(slots, [](const Slot &slot) { return slot.hits > 0; });
}

void Operations::add(const Operations &other, double times) {
  singles += other.singles * times;
  doubles += other.doubles * times;
  integers += other.integers * times;
}

void Operations::add(Type type, double count) {
  if (isa<FloatType>(type))
    (type.isF64() ? doubles : singles) += count;
  else if (isa<IntegerType>(type) && !type.isInteger(1))
    integers += count;
}

Operations Root::countOperations() const {
  Operations all = tiles ? tiles->operations : Operations();
  for (const Loop &loop : loops)
    all.add(loop.operations, static_cast<double>(loop.iterations.getTotal()));
  return all;
}

const Operand *Trace::findOperand(StringRef name) const {
  auto found = llvm::find_if(operands, [&](const Operand &each) { return each.name == name; });
  return found == operands.end() ? nullptr : &*found;
}

/// A root that gathers a few rows of a table accesses fewer bytes than the table has, and one with
/// a window accesses more. A microkernel, a tile copy, a routine and a GPU do not count their
/// accesses.
Traffic Trace::countTraffic(const Root &root, bool writes) const {
  bool isCounted = !root.tiles && root.transposed.empty() && !isOnGpu;
  Traffic traffic;
  for (const std::string &name : writes ? root.outputs : root.inputs) {
    const Operand *operand = findOperand(name);
    auto temp = temps.find(name);
    if (!operand && (temp == temps.end() || temp->second.isPerThread))
      continue;
    double accessed = 0, size = operand ? operand->bytes : static_cast<double>(temp->second.bytes);
    for (const Loop &loop : root.loops)
      if (const Traffic &own = writes ? loop.writes : loop.reads; own.contains(name))
        accessed += own.at(name) * static_cast<double>(loop.iterations.getTotal());
    if (double bytes = isCounted ? std::min(accessed, size) : size; bytes > 0)
      traffic[name] = bytes;
  }
  return traffic;
}

double Trace::shareOf(const Root &root) const {
  double all = 0;
  for (const Root &each : roots)
    all += each.seconds;
  return all > 0 ? root.seconds / all : 0;
}

} // namespace opsmith::explaining
