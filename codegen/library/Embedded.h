// Files that the compiler carries inside it, so that it works wherever it is copied.
#ifndef OPSMITH_CODEGEN_LIBRARY_EMBEDDED_H
#define OPSMITH_CODEGEN_LIBRARY_EMBEDDED_H

#include "llvm/ADT/StringRef.h"

namespace opsmith {

/// The text of opsmith/abi.h.
llvm::StringRef embeddedAbiHeader();
/// The runtime, as a static archive.
llvm::StringRef embeddedRuntime();
/// The runtime, as one file of C.
llvm::StringRef embeddedRuntimeSource();
/// The sources of the standard ops, one after another.
llvm::StringRef embeddedStandardOps();

/// What a C compiler links into a shared library: crtbeginS.o, crtendS.o, libgcc.a and
/// libc_nonshared.a.
llvm::StringRef embeddedCrtBegin();
llvm::StringRef embeddedCrtEnd();
llvm::StringRef embeddedLibgcc();
llvm::StringRef embeddedLibcNonshared();
/// liblzma.a.
llvm::StringRef embeddedLzma();
/// A shared library with the soname and the symbols of libgomp, and no code.
llvm::StringRef embeddedGompStub();

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_EMBEDDED_H
