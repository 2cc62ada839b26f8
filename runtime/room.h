// Asks whether the process can still get memory.
#ifndef OPSMITH_RUNTIME_ROOM_H
#define OPSMITH_RUNTIME_ROOM_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

// LLVM, libgomp and OpenBLAS end the process, or never return, when an allocation fails. So their
// callers ask first. The test maps the memory without touching it, and so sees `ulimit -v`,
// `ulimit -d` and a kernel that does not overcommit.
static inline bool has_room(size_t megabytes) {
  void *memory = mmap(NULL, megabytes << 20, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory != MAP_FAILED && munmap(memory, megabytes << 20) == 0;
}

#endif // OPSMITH_RUNTIME_ROOM_H
