// A block's threads are fibers, each of which runs until its next barrier. So a thread sees none of
// what later threads write before that barrier, and all of what earlier ones do, and the second
// order swaps the two. A warp's barriers and shuffles hold up that warp alone. Shared memory starts
// as different garbage in each.
#include "tools/simulator/Launch.h"
#include "runtime/cuda/kernel.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"
#include <bit>
#include <ucontext.h>

namespace opsmith::simulator {
namespace {

constexpr size_t stackBytes = 64 << 10;

enum class Stop : uint8_t { Done, AtBlockBarrier, AtWarpBarrier };

struct Fiber {
  ucontext_t context;
  Stop stop;
  /// Shuffles use the two in turn, so that a thread that runs ahead spoils no other's.
  uint32_t offered[2];
  unsigned shuffles;
  alignas(16) char stack[stackBytes];
};

struct Run {
  const Kernel &kernel;
  const void *parameters;
  uint32_t blocks, threads;
  const Ranges &global;
  Outcome &outcome;
  bool isReversed;
  Journal journal = {};
  uint32_t block = 0, thread = 0;
  Fiber *allFibers = nullptr, *fiber = nullptr;
  ucontext_t scheduler = {};

  uint32_t nth(uint32_t number, uint32_t count) const {
    return isReversed ? count - 1 - number : number;
  }
  bool hasFailed() const { return outcome.status != Status::Success; }
  void fail(Status status, const std::string &problem) {
    if (!hasFailed())
      outcome = {status, llvm::formatv("in {0}, thread {1} of block {2} {3}", kernel.name, thread,
                                       block, problem)};
  }
  void runBlock(Fiber *fibers);
  void runWarp(Fiber *fibers, uint32_t first);
  void runAll();
};

/// The driver runs one launch at a time.
Run *current;

} // namespace

static void *access(void *address, uint32_t bytes, uint32_t alignment, uint32_t flags) {
  // A faulty access goes here, so that the thread can run to its end.
  alignas(256) static char nowhere[256];
  bool isShared = flags & IsShared;
  const char *verb = flags & Writes ? "writes" : "reads";
  if (!(isShared ? current->kernel.shared : current->global).contains(address, bytes))
    current->fail(Status::IllegalAddress,
                  llvm::formatv("{0} {1} bytes at {2}, which is outside {3}", verb, bytes, address,
                                isShared ? "its shared memory" : "every tensor"));
  else if (reinterpret_cast<uintptr_t>(address) % alignment)
    current->fail(Status::MisalignedAddress,
                  llvm::formatv("{0} {1} bytes at {2}, which is not a multiple of {3}", verb, bytes,
                                address, alignment));
  if (current->hasFailed())
    return nowhere;
  if (!isShared)
    current->outcome.widestAccess = std::max<int64_t>(current->outcome.widestAccess, bytes);
  if (flags == Writes)
    current->journal.record(address, bytes);
  return address;
}

static void wait(Stop stop) {
  current->fiber->stop = stop;
  swapcontext(&current->fiber->context, &current->scheduler);
}

static void synchronizeWarp(uint32_t members) {
  if (members != UINT32_MAX)
    current->fail(Status::LaunchFailed, "waits for only part of its warp");
  wait(Stop::AtWarpBarrier);
}

/// In either order of the threads, a warp's fibers are neighbours and keep their distances.
static uint32_t shuffle(uint32_t members, uint32_t value, uint32_t distance, uint32_t) {
  Fiber *own = current->fiber;
  unsigned turn = own->shuffles++ % 2;
  own->offered[turn] = value;
  synchronizeWarp(members);
  return current->allFibers[(own - current->allFibers) ^ (distance % WARP_THREADS)].offered[turn];
}

static void runFiber() {
  current->kernel.run(current->parameters);
  current->fiber->stop = Stop::Done;
}

/// Runs it until it is done, or has reached a barrier of the block.
void Run::runWarp(Fiber *fibers, uint32_t first) {
  do {
    for (uint32_t i = first; i < std::min<uint32_t>(first + WARP_THREADS, threads); ++i) {
      thread = nth(i, threads);
      fiber = &fibers[i];
      swapcontext(&scheduler, &fiber->context);
      if (fiber->stop != fibers[fibers[first].stop == Stop::AtWarpBarrier ? first : 0].stop)
        fail(Status::LaunchFailed, "does not reach the same barriers as the others");
    }
  } while (fibers[first].stop == Stop::AtWarpBarrier && !hasFailed());
}

void Run::runBlock(Fiber *fibers) {
  kernel.shared.fill(isReversed ? 0xa5 : 0x5b);
  for (uint32_t i = 0; i < threads; ++i) {
    thread = nth(i, threads);
    if (!fibers) {
      kernel.run(parameters);
      continue;
    }
    getcontext(&fibers[i].context);
    fibers[i].context.uc_stack = {.ss_sp = fibers[i].stack, .ss_flags = 0, .ss_size = stackBytes};
    fibers[i].context.uc_link = &scheduler;
    fibers[i].stop = Stop::AtBlockBarrier;
    fibers[i].shuffles = 0;
    makecontext(&fibers[i].context, runFiber, 0);
  }
  while (fibers && fibers[0].stop != Stop::Done && !hasFailed())
    for (uint32_t first = 0; first < threads && !hasFailed(); first += WARP_THREADS)
      runWarp(fibers, first);
}

void Run::runAll() {
  // The stacks are left uninitialized, so that only the pages in use are ever touched.
  auto fibers = kernel.hasBarrier ? std::make_unique_for_overwrite<Fiber[]>(threads) : nullptr;
  current = this;
  allFibers = fibers.get();
  for (uint32_t i = 0; i < blocks && !hasFailed(); ++i) {
    block = nth(i, blocks);
    runBlock(fibers.get());
  }
  current = nullptr;
}

Outcome launch(const Kernel &kernel, const void *parameters, uint32_t blocks, uint32_t threads,
               const Ranges &global) {
  Outcome outcome;
  Run forwards{kernel, parameters, blocks, threads, global, outcome, /*isReversed=*/false};
  Run backwards = forwards;
  backwards.isReversed = true;
  forwards.runAll();
  std::vector<uint8_t> written = forwards.journal.read();
  forwards.journal.undo();
  backwards.runAll();
  if (!backwards.hasFailed() &&
      (forwards.journal.read() != written || forwards.journal.size() != backwards.journal.size()))
    return {Status::LaunchFailed,
            "in " + kernel.name + ", the result depends on the threads' order"};
  return outcome;
}

/// LLVM calls this on a CPU that cannot round to bf16, and expects the bits in a float's register.
static float roundToBf16(float value) {
  llvm::APFloat number(value);
  bool isInexact = false;
  number.convert(llvm::APFloat::BFloat(), llvm::APFloat::rmNearestTiesToEven, &isInexact);
  return std::bit_cast<float>(static_cast<uint32_t>(number.bitcastToAPInt().getZExtValue()));
}

llvm::StringMap<void *> kernelServices() {
  auto address = [](auto *function) { return reinterpret_cast<void *>(function); };
  return {
      {accessHook, address(access)},
      {"nvvm.barrier.cta.sync.aligned.all", address(+[](uint32_t) { wait(Stop::AtBlockBarrier); })},
      {"nvvm.bar.warp.sync", address(synchronizeWarp)},
      {"nvvm.shfl.sync.bfly.i32", address(shuffle)},
      {"nvvm.mulhi.ui", address(+[](uint32_t a, uint32_t b) {
         return static_cast<uint32_t>(uint64_t{a} * b >> 32);
       })},
      {"nvvm.read.ptx.sreg.tid.x", address(+[] { return current->thread; })},
      {"nvvm.read.ptx.sreg.ctaid.x", address(+[] { return current->block; })},
      {"nvvm.read.ptx.sreg.nctaid.x", address(+[] { return current->blocks; })},
      {"__truncsfbf2", address(roundToBf16)},
  };
}

} // namespace opsmith::simulator
