/* The entry by which the Python package compiles a gradient. It is private, and may change. */
#ifndef OPSMITH_COMPILER_JIT_SOURCES_H
#define OPSMITH_COMPILER_JIT_SOURCES_H

#include "opsmith/jit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OpsmithSource {
  const char *text;
  size_t length;
  const char *name;
} OpsmithSource;

/* Like `opsmith_jit_from_source`. The JIT has the ops of the last source, which may use the others.
 */
OpsmithStatus opsmith_private_jit_from_sources(const OpsmithSource *sources, size_t count,
                                               const OpsmithJitOptions *options, OpsmithJit **jit);

#ifdef __cplusplus
}
#endif
#endif /* OPSMITH_COMPILER_JIT_SOURCES_H */
