#include "codegen/library/Embedded.h"

// Defines the function `name`, which returns the bytes that the file had when this was built.
#define OPSMITH_EMBED(name, path)                                                                  \
  asm(".pushsection .rodata\n" #name "Begin:\n.incbin \"" path "\"\n" #name "End:\n.popsection");  \
  extern "C" __attribute__((visibility("hidden"))) const char name##Begin[], name##End[];          \
  llvm::StringRef opsmith::name() {                                                                \
    return {name##Begin, static_cast<size_t>(name##End - name##Begin)};                            \
  }

OPSMITH_EMBED(embeddedAbiHeader, OPSMITH_ABI_HEADER)
OPSMITH_EMBED(embeddedRuntime, OPSMITH_RUNTIME_ARCHIVE)
OPSMITH_EMBED(embeddedRuntimeSource, OPSMITH_RUNTIME_SOURCE)
OPSMITH_EMBED(embeddedStandardOps, OPSMITH_STANDARD_OPS)
OPSMITH_EMBED(embeddedCrtBegin, OPSMITH_CRT_BEGIN)
OPSMITH_EMBED(embeddedCrtEnd, OPSMITH_CRT_END)
OPSMITH_EMBED(embeddedLibgcc, OPSMITH_LIBGCC)
OPSMITH_EMBED(embeddedLibcNonshared, OPSMITH_LIBC_NONSHARED)
OPSMITH_EMBED(embeddedLzma, OPSMITH_LZMA)
OPSMITH_EMBED(embeddedGompStub, OPSMITH_GOMP_STUB)
