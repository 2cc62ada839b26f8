// How much memory the compiler asks for before it starts on something. LLVM ends the process when
// an allocation fails, which a host of the JIT must be spared.
#ifndef OPSMITH_CODEGEN_COMMON_ROOM_H
#define OPSMITH_CODEGEN_COMMON_ROOM_H

#include "runtime/room.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// Compiling a usual op takes about 15 MB. Parsing took up to 25 bytes for each byte of source, and
/// a stage or LLVM took up to 2 KB for each op of its input. These constants are at least twice
/// that.
constexpr size_t baseMegabytes = 64, bytesPerSourceByte = 64, bytesPerOp = 4096;
/// A thread has a stack, and the C library sets 128 MB aside to make its heap.
constexpr size_t threadMegabytes = 160;

/// Fails with `std::errc::not_enough_memory` unless there is room for the base and `bytes` more.
inline llvm::Error checkRoom(size_t bytes = 0) {
  size_t megabytes = baseMegabytes + (bytes >> 20);
  if (has_room(megabytes))
    return llvm::Error::success();
  return llvm::createStringError(std::errc::not_enough_memory,
                                 "compiling may take %zu MB of memory, and less is left",
                                 megabytes);
}

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_ROOM_H
