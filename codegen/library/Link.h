// Links objects and the runtime into a library. For this machine's architecture, lld does that
// inside the process, so no compiler or linker has to be installed.
#ifndef OPSMITH_CODEGEN_LIBRARY_LINK_H
#define OPSMITH_CODEGEN_LIBRARY_LINK_H

#include "codegen/cpu/Target.h"

namespace opsmith {

/// Both return the library's bytes. The runtime's symbols are local to it, so that libraries of
/// different releases can share a process. `decompresses` adds liblzma's decoder, which compressed
/// GPU code needs; the target must then be of this machine's architecture.
llvm::Expected<std::string> linkShared(llvm::ArrayRef<std::string> objects, llvm::StringRef soname,
                                       const CpuTarget &target, bool decompresses);
llvm::Expected<std::string> linkStatic(llvm::ArrayRef<std::string> objects,
                                       const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_LINK_H
