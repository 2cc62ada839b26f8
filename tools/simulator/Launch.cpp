// Finds races by running each launch twice: once with blocks and threads in ascending order, and
// once in descending order. The two must leave the same results.
//
// A block's threads are fibers, each of which runs until its next barrier. So between two barriers,
// a thread sees all that earlier threads write and nothing that later ones do, and the second order
// swaps the two. A warp's barriers and shuffles hold up that warp alone.
//
// Shared memory starts as different garbage in each order. An asynchronous copy lands as late as it
// may in the first order, and at once in the second, so a missing wait or barrier shows too.
#include "tools/simulator/Launch.h"
#include "runtime/cuda/kernel.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"
#include <bit>
#include <cmath>
#include <deque>
#include <ucontext.h>

namespace opsmith::simulator {
namespace {

constexpr size_t stackBytes = 64 << 10;

enum class Stop : uint8_t { Done, AtBlockBarrier, AtWarpBarrier };

struct PendingCopy {
  void *to;
  char bytes[WIDEST_ACCESS];
};

struct Fiber {
  ucontext_t context;
  Stop stop;
  /// At a warp's barrier, what the warp is to do there.
  WarpInstruction instruction;
  Registers *registers;
  /// The groups of asynchronous copies that are under way. The last has not been committed.
  std::deque<std::vector<PendingCopy>> copies;
  alignas(16) char stack[stackBytes];
};

struct Run {
  const Kernel &kernel;
  const void *parameters;
  uint32_t blocks, threads;
  const Ranges &global, &shared;
  Outcome &outcome;
  bool isReversed;
  Journal journal = {};
  uint32_t block = 0, thread = 0;
  Fiber *fiber = nullptr;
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
  void runInstruction(Fiber *fibers, uint32_t first);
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
  if (!(isShared ? current->shared : current->global).contains(address, bytes))
    current->fail(Status::IllegalAddress,
                  llvm::formatv("{0} {1} bytes at {2}, which is outside {3}", verb, bytes, address,
                                isShared ? "its shared memory" : "every tensor"));
  else if (reinterpret_cast<uintptr_t>(address) % alignment)
    current->fail(Status::MisalignedAddress,
                  llvm::formatv("{0} {1} bytes at {2}, which is not a multiple of {3}", verb, bytes,
                                address, alignment));
  if (current->hasFailed())
    return nowhere;
  if (!isShared) {
    current->outcome.widestAccess = std::max<int64_t>(current->outcome.widestAccess, bytes);
    current->outcome.accesses += current->isReversed;
  }
  if (flags == Writes)
    current->journal.record(address, bytes);
  return address;
}

static void wait(Stop stop) {
  current->fiber->stop = stop;
  swapcontext(&current->fiber->context, &current->scheduler);
}

static void runInWarp(Registers *registers, WarpInstruction instruction, uint32_t multiplies) {
  current->fiber->registers = registers;
  current->fiber->instruction = instruction;
  current->outcome.matrixProducts +=
      multiplies && current->isReversed && current->thread % WARP_THREADS == 0;
  wait(Stop::AtWarpBarrier);
}

/// Copies 16 bytes to shared memory, of which all but the first `bytes` are zeros.
static void copyAsynchronously(void *to, void *from, uint32_t bytes) {
  PendingCopy copy{access(to, WIDEST_ACCESS, WIDEST_ACCESS, Writes | IsShared), {}};
  if (bytes > WIDEST_ACCESS)
    return current->fail(Status::LaunchFailed, "copies more than 16 bytes at once");
  if (bytes)
    std::memcpy(copy.bytes, access(from, bytes, WIDEST_ACCESS, 0), bytes);
  current->outcome.asynchronousCopies += current->isReversed;
  if (current->isReversed)
    std::memcpy(copy.to, copy.bytes, sizeof copy.bytes);
  else
    current->fiber->copies.back().push_back(copy);
}

static void commitCopies() { current->fiber->copies.emplace_back(); }

/// Waits until at most that many of the committed groups are under way.
static void awaitCopies(uint32_t groups) {
  for (auto &copies = current->fiber->copies; copies.size() > groups + 1; copies.pop_front())
    for (const PendingCopy &copy : copies.front())
      std::memcpy(copy.to, copy.bytes, sizeof copy.bytes);
}

static void runFiber() {
  current->kernel.run(current->parameters);
  current->fiber->stop = Stop::Done;
}

/// Runs the warp that starts at fiber `first`, until it is done or has reached a barrier of the
/// block.
void Run::runWarp(Fiber *fibers, uint32_t first) {
  do {
    for (uint32_t i = first; i < std::min<uint32_t>(first + WARP_THREADS, threads); ++i) {
      thread = nth(i, threads);
      fiber = &fibers[i];
      swapcontext(&scheduler, &fiber->context);
      bool isInWarp = fibers[first].stop == Stop::AtWarpBarrier;
      if (fiber->stop != fibers[isInWarp ? first : 0].stop ||
          (isInWarp && fiber->instruction != fibers[first].instruction))
        fail(Status::LaunchFailed, "does not reach the same barriers as the others");
    }
    if (fibers[first].stop == Stop::AtWarpBarrier && !hasFailed())
      runInstruction(fibers, first);
  } while (fibers[first].stop == Stop::AtWarpBarrier && !hasFailed());
}

void Run::runInstruction(Fiber *fibers, uint32_t first) {
  if (threads % WARP_THREADS)
    return fail(Status::LaunchFailed, "is in a block whose last warp is not whole");
  Warp warp;
  for (uint32_t i = first; i < first + WARP_THREADS; ++i)
    warp[nth(i, threads) % WARP_THREADS] = fibers[i].registers;
  if (const char *problem = fibers[first].instruction(warp))
    fail(Status::LaunchFailed, problem);
}

void Run::runBlock(Fiber *fibers) {
  shared.fill(isReversed ? 0xa5 : 0x5b);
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
    fibers[i].copies.assign(1, {});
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
  for (uint32_t i = 0; i < blocks && !hasFailed(); ++i) {
    block = nth(i, blocks);
    runBlock(fibers.get());
  }
  current = nullptr;
}

Outcome launch(const Kernel &kernel, const void *parameters, const Dimensions &dimensions,
               const Ranges &global) {
  auto [blocks, threads, dynamicBytes] = dimensions;
  Ranges shared = kernel.shared;
  if (kernel.dynamicShared)
    shared.add(kernel.dynamicShared, dynamicBytes);
  Outcome outcome;
  Run forwards{kernel, parameters, blocks, threads, global, shared, outcome, /*isReversed=*/false};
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

/// To nearest, with ties away from zero.
static uint32_t roundToTf32(float value) {
  return std::isnan(value) ? 0x7fffe000 : (std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1fffU;
}

static float approximateExp2(float exponent) {
  float power = std::exp2(exponent);
  return std::fpclassify(power) == FP_SUBNORMAL ? 0 : power;
}

llvm::StringMap<void *> kernelServices() {
  auto address = [](auto *function) { return reinterpret_cast<void *>(function); };
  return {
      {accessHook, address(access)},
      {"nvvm.barrier.cta.sync.aligned.all", address(+[](uint32_t) { wait(Stop::AtBlockBarrier); })},
      {warpHook, address(runInWarp)},
      {"nvvm.cp.async.cg.shared.global.16.s", address(copyAsynchronously)},
      {"nvvm.cp.async.commit.group", address(commitCopies)},
      {"nvvm.cp.async.wait.group", address(awaitCopies)},
      {"nvvm.f2tf32.rna", address(roundToTf32)},
      {"nvvm.ex2.approx.ftz.f32", address(approximateExp2)},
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
