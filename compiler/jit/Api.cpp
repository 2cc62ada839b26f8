// The JIT's C API.
#include "codegen/common/Room.h"
#include "compiler/jit/Engine.h"
#include "compiler/jit/ForkGate.h"
#include "compiler/jit/Sources.h"

struct OpsmithJit {
  std::unique_ptr<opsmith::Engine> engine; // null if there was no memory for one
  std::string error;
};

static OpsmithStatus create(const OpsmithJitOptions *options, OpsmithJit **created,
                            llvm::function_ref<llvm::Error(opsmith::Program &)> addSource) {
  if (!created)
    return OPSMITH_ERROR_VALUE;
  auto noForks = opsmith::delayForks();
  *created = new (std::nothrow) OpsmithJit;
  if (!*created)
    return OPSMITH_ERROR_MEMORY;
  OpsmithJit &jit = **created;
  auto fail = [&](OpsmithStatus status, llvm::Error error) {
    return opsmith::describeFailure(std::move(error), status, jit.error);
  };
  if (options && options->size < offsetof(OpsmithJitOptions, cpu) + sizeof options->cpu)
    return fail(OPSMITH_ERROR_VALUE, llvm::createStringError("the options' size is not set"));
  if (llvm::Error error = opsmith::checkRoom())
    return fail(OPSMITH_ERROR_MEMORY, std::move(error));
  jit.engine = std::make_unique<opsmith::Engine>();
  if (llvm::Error error = addSource(jit.engine->getProgram()))
    return fail(OPSMITH_ERROR_COMPILE, std::move(error));
  if (llvm::Error error = jit.engine->start(options && options->cpu ? options->cpu : "native",
                                            !options || !options->reference))
    return fail(OPSMITH_ERROR_UNSUPPORTED, std::move(error));
  return OPSMITH_OK;
}

OpsmithStatus opsmith_jit_from_source(const char *source, size_t length, const char *name,
                                      const OpsmithJitOptions *options, OpsmithJit **jit) {
  return create(options, jit, [&](opsmith::Program &program) {
    return program.addSource(llvm::StringRef(source, source ? length : 0),
                             name ? name : "<source>");
  });
}

OpsmithStatus opsmith_private_jit_from_sources(const OpsmithSource *sources, size_t count,
                                               const OpsmithJitOptions *options, OpsmithJit **jit) {
  return create(options, jit, [&](opsmith::Program &program) -> llvm::Error {
    for (const OpsmithSource &source : llvm::ArrayRef(sources, count)) {
      program.hideOps();
      if (llvm::Error error = program.addSource({source.text, source.length}, source.name))
        return error;
    }
    return llvm::Error::success();
  });
}

OpsmithStatus opsmith_jit_from_file(const char *path, const OpsmithJitOptions *options,
                                    OpsmithJit **jit) {
  return create(options, jit, [&](opsmith::Program &program) { return program.addFile(path); });
}

const char *opsmith_jit_error(const OpsmithJit *jit) { return jit ? jit->error.c_str() : ""; }

const char *opsmith_jit_warning(const OpsmithJit *jit) {
  return jit && jit->engine ? jit->engine->getWarning().c_str() : "";
}

const OpsmithLibrary *opsmith_jit_library(const OpsmithJit *jit) {
  return jit && jit->engine ? jit->engine->getLibrary() : nullptr;
}

int64_t opsmith_jit_kernel_count(const OpsmithJit *jit) {
  return jit && jit->engine ? jit->engine->getKernelCount() : 0;
}

void opsmith_jit_destroy(OpsmithJit *jit) {
  auto noForks = opsmith::delayForks();
  delete jit;
}
