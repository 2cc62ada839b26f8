// Gives each iteration's scratch a slice of one that all threads share.
//
//   loop parallel(%i < %m) {                    %t = scratch [%m, %n]
//     %t = scratch [%n]                  =>     loop parallel(%i < %m) {
//     ... get %t[%j]                              ... get %t[%i, %j]
//
// A GPU's threads have no memory of their own whose size a call could choose.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Distribution.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_EXPANDSCRATCH
#include "compiler/Passes.h.inc"

namespace {

struct ExpandScratchPass : impl::ExpandScratchBase<ExpandScratchPass> {
  // Inner loops come first, so a scratch moves out one loop at a time.
  void runOnOperation() override {
    for (LoopOp loop : collect<LoopOp>(getOperation()))
      llvm::for_each(llvm::to_vector(loop.getBody()->getOps<ScratchOp>()), expandScratch);
  }
};

} // namespace
} // namespace opsmith
