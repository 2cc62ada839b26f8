/* Compiles ops inside the host process. Link with -lopsmith_jit.
 *
 * Creating a JIT parses and verifies its source. Each op is then compiled at its first call, for
 * that call's dtypes. Its ops may be called from any number of threads. */
#ifndef OPSMITH_JIT_H
#define OPSMITH_JIT_H

#include "opsmith/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OpsmithJit OpsmithJit;

typedef struct OpsmithJitOptions {
  uint32_t size;     /* sizeof(OpsmithJitOptions) */
  int32_t reference; /* not 0: serial scalar loops with every access checked, as with -O0 */
  const char *cpu;   /* such as "x86-64-v3"; NULL for the best that this machine runs */
  int32_t debug;     /* not 0: gdb and perf show source lines, as with -g */
} OpsmithJitOptions;

/* Both set `*jit` even when they fail: read `opsmith_jit_error`, and then destroy it. `name` stands
 * for the file in messages. It and `options` may be NULL. */
OpsmithStatus opsmith_jit_from_source(const char *source, size_t length, const char *name,
                                      const OpsmithJitOptions *options, OpsmithJit **jit);
OpsmithStatus opsmith_jit_from_file(const char *path, const OpsmithJitOptions *options,
                                    OpsmithJit **jit);

/* Why it could not be created, or "". */
const char *opsmith_jit_error(const OpsmithJit *jit);

/* What is amiss though it works, such as a cache that cannot be written, or "". */
const char *opsmith_jit_warning(const OpsmithJit *jit);

/* Its ops, which live as long as it does. NULL if it could not be created. */
const OpsmithLibrary *opsmith_jit_library(const OpsmithJit *jit);

/* How many kernels it has compiled, or taken from the cache, so far. */
int64_t opsmith_jit_kernel_count(const OpsmithJit *jit);

/* Tells what really runs in one call of a JIT's op, and which fast paths the call misses. It takes
 * what `opsmith_call` does, and sets `*text`, which the caller releases with `free`. It compiles
 * the op again and runs the call several times. `inout` tensors end as they began. */
OpsmithStatus opsmith_jit_explain(const OpsmithOp *op, const OpsmithValue *arguments,
                                  int32_t argument_count, const OpsmithValue *results,
                                  int32_t result_count, OpsmithContext *context, char **text);

/* No call to its ops may be running. NULL is allowed. */
void opsmith_jit_destroy(OpsmithJit *jit);

#ifdef __cplusplus
}
#endif
#endif /* OPSMITH_JIT_H */
