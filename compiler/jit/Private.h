/* The entries of the JIT's library that only the Python package uses. They may change. */
#ifndef OPSMITH_COMPILER_JIT_PRIVATE_H
#define OPSMITH_COMPILER_JIT_PRIVATE_H

#include "opsmith/jit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OpsmithSource {
  const char *text;
  size_t length;
  const char *name;
  const char *origins; /* as in SourceLines.h */
} OpsmithSource;

/* Like `opsmith_jit_from_source`. The JIT has the ops of the last source, which may use the others.
 * With no source, it has the standard ops. */
OpsmithStatus opsmith_private_jit_from_sources(const OpsmithSource *sources, size_t count,
                                               const OpsmithJitOptions *options, OpsmithJit **jit);

/* Like `opsmith_jit_explain`. The text is JSON: a measurement, as in Bench.h. */
OpsmithStatus opsmith_private_bench(const OpsmithOp *op, const OpsmithValue *arguments,
                                    int32_t argument_count, const OpsmithValue *results,
                                    int32_t result_count, OpsmithContext *context, char **text);

/* Takes a JSON list of measurements, and returns their table. With a title, it returns their plot.
 * The caller frees the text. It is NULL if the JSON is no such list. */
char *opsmith_private_chart(const char *sweep, const char *size_name, const char *title);

#ifdef __cplusplus
}
#endif
#endif /* OPSMITH_COMPILER_JIT_PRIVATE_H */
