#include "codegen/library/Embedded.h"

#define OPSMITH_EMBED(name, path)                                                                  \
  asm(".pushsection .rodata\n" #name "Begin:\n.incbin \"" path "\"\n" #name "End:\n.popsection");  \
  extern "C" __attribute__((visibility("hidden"))) const char name##Begin[], name##End[]

OPSMITH_EMBED(opsmithAbi, OPSMITH_ABI_HEADER);
OPSMITH_EMBED(opsmithRuntime, OPSMITH_RUNTIME_ARCHIVE);
OPSMITH_EMBED(opsmithSource, OPSMITH_RUNTIME_SOURCE);
OPSMITH_EMBED(opsmithOps, OPSMITH_STANDARD_OPS);

namespace opsmith {

llvm::StringRef embeddedAbiHeader() {
  return {opsmithAbiBegin, static_cast<size_t>(opsmithAbiEnd - opsmithAbiBegin)};
}

llvm::StringRef embeddedRuntime() {
  return {opsmithRuntimeBegin, static_cast<size_t>(opsmithRuntimeEnd - opsmithRuntimeBegin)};
}

llvm::StringRef embeddedRuntimeSource() {
  return {opsmithSourceBegin, static_cast<size_t>(opsmithSourceEnd - opsmithSourceBegin)};
}

llvm::StringRef embeddedStandardOps() {
  return {opsmithOpsBegin, static_cast<size_t>(opsmithOpsEnd - opsmithOpsBegin)};
}

} // namespace opsmith
