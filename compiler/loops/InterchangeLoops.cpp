#include "compiler/Passes.h"
namespace opsmith {
#define GEN_PASS_DEF_INTERCHANGELOOPS
#include "compiler/Passes.h.inc"
namespace {
struct InterchangeLoopsPass : impl::InterchangeLoopsBase<InterchangeLoopsPass> { void runOnOperation() override {} };
}}
