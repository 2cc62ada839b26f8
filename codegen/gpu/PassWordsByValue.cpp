// Puts each kernel's words in its parameters.
//
//   @f(%words {dereferenceable = 80})   =>   @f(%words {byval = array<80 x i8>})
//
// Parameters travel with the launch, so a call allocates and copies nothing, and a CUDA graph keeps
// them. Threads read them through the constant cache.
#include "codegen/gpu/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PASSWORDSBYVALUE
#include "codegen/gpu/Passes.h.inc"

static void passByValue(LLVM::LLVMFuncOp function) {
  if (!function->hasAttr(gpu::GPUDialect::getKernelFuncAttrName()) ||
      function.getNumArguments() != 1)
    return;
  auto bytes = cast_or_null<IntegerAttr>(
      function.removeArgAttr(0, LLVM::LLVMDialect::getDereferenceableAttrName()));
  if (!bytes)
    return;
  Builder b(function);
  function.setArgAttr(0, LLVM::LLVMDialect::getByValAttrName(),
                      TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), bytes.getInt())));
  function.setArgAttr(0, LLVM::LLVMDialect::getAlignAttrName(),
                      b.getI64IntegerAttr(alignof(int64_t)));
}

namespace {

struct PassWordsByValuePass : impl::PassWordsByValueBase<PassWordsByValuePass> {
  void runOnOperation() override { getOperation().walk(passByValue); }
};

} // namespace
} // namespace opsmith
