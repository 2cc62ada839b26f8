#include "compiler/Passes.h"
namespace opsmith {
#define GEN_PASS_DEF_FORMSWEEPS
#include "compiler/Passes.h.inc"
struct FormSweepsPass : impl::FormSweepsBase<FormSweepsPass> { void runOnOperation() override {} };
}
