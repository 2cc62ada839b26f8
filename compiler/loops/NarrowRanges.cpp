#include "compiler/Passes.h"
namespace opsmith {
#define GEN_PASS_DEF_NARROWRANGES
#include "compiler/Passes.h.inc"
namespace {
struct NarrowRangesPass : impl::NarrowRangesBase<NarrowRangesPass> { void runOnOperation() override {} };
}}
