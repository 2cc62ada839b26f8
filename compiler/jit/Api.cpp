// The JIT's C API.
#include "codegen/common/Room.h"
#include "codegen/library/Embedded.h"
#include "compiler/explain/Explain.h"
#include "compiler/explain/Plot.h"
#include "compiler/jit/Engine.h"
#include "compiler/jit/ForkGate.h"
#include "compiler/jit/Private.h"

struct OpsmithJit {
  std::unique_ptr<opsmith::Engine> engine; // null if there was no memory for one
  std::string error;
};

static OpsmithStatus create(const OpsmithJitOptions *options, OpsmithJit **created,
                            llvm::function_ref<llvm::Error(opsmith::Program &)> addSource) {
  if (!created)
    return OPSMITH_ERROR_VALUE;
  opsmith::ForkDelay noForks;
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
  // A host that was built before the options had `debug` passes a smaller struct.
  OpsmithJitOptions own{};
  if (options)
    std::memcpy(&own, options, std::min<size_t>(options->size, sizeof own));
  if (llvm::Error error = jit.engine->start({.cpu = own.cpu ? own.cpu : "native",
                                             .optimizes = !own.reference,
                                             .debugs = own.debug != 0}))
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
    if (!count)
      return program.addSource(opsmith::embeddedStandardOps(), "<standard ops>");
    for (const OpsmithSource &source : llvm::ArrayRef(sources, count)) {
      program.hideOps();
      if (llvm::Error error =
              program.addSource({source.text, source.length}, source.name, source.origins))
        return error;
    }
    return llvm::Error::success();
  });
}

OpsmithStatus opsmith_jit_from_file(const char *path, const OpsmithJitOptions *options,
                                    OpsmithJit **jit) {
  return create(options, jit, [&](opsmith::Program &program) {
    if (llvm::StringRef(path).ends_with(".py"))
      return llvm::createStringError("'" + llvm::Twine(path) +
                                     "' is Python, and the JIT reads only the dialect; "
                                     "save an op's 'source' in a file, or use 'opsmith compile'");
    return program.addFile(path);
  });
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
  opsmith::ForkDelay noForks;
  delete jit;
}

/// Runs `inspect` on a call, and hands its text or its error to a caller in C.
static OpsmithStatus inspectCall(
    const OpsmithOp *op, const OpsmithValue *arguments, int32_t argumentCount,
    const OpsmithValue *results, int32_t resultCount, OpsmithContext *context, char **text,
    llvm::function_ref<llvm::Expected<std::string>(opsmith::explaining::CallSite)> inspect) {
  if (!text || (context && context->size < sizeof *context))
    return OPSMITH_ERROR_VALUE;
  *text = nullptr;
  if (!op)
    return opsmith_refuse_null_op(context);
  if (argumentCount < 0 || resultCount < 0 || (argumentCount && !arguments) ||
      (resultCount && !results))
    return opsmith_call(op, arguments, argumentCount, results, resultCount, context);
  opsmith::ForkDelay noForks;
  llvm::Expected<std::string> outcome =
      inspect({op, llvm::ArrayRef(arguments, argumentCount), llvm::ArrayRef(results, resultCount),
               context ? *context : opsmith_context()});
  if (!outcome)
    return opsmith::describeFailure(outcome.takeError(), context ? context->message : nullptr,
                                    context ? sizeof context->message : 0);
  *text = strdup(outcome->c_str());
  return *text ? OPSMITH_OK : OPSMITH_ERROR_MEMORY;
}

OpsmithStatus opsmith_jit_explain(const OpsmithOp *op, const OpsmithValue *arguments,
                                  int32_t argument_count, const OpsmithValue *results,
                                  int32_t result_count, OpsmithContext *context, char **text) {
  return inspectCall(op, arguments, argument_count, results, result_count, context, text,
                     opsmith::explaining::explain);
}

OpsmithStatus opsmith_private_bench(const OpsmithOp *op, const OpsmithValue *arguments,
                                    int32_t argument_count, const OpsmithValue *results,
                                    int32_t result_count, OpsmithContext *context, char **text) {
  return inspectCall(op, arguments, argument_count, results, result_count, context, text,
                     [](opsmith::explaining::CallSite call) -> llvm::Expected<std::string> {
                       auto measured = measure(call);
                       if (!measured)
                         return measured.takeError();
                       return llvm::formatv("{0}", toJSON(*measured)).str();
                     });
}

char *opsmith_private_chart(const char *sweep, const char *size_name, const char *title) {
  auto all = llvm::expectedToOptional(
      llvm::json::parse<std::vector<opsmith::explaining::Measurement>>(sweep));
  if (!all)
    return nullptr;
  return strdup((title ? plot(*all, title, size_name) : tabulate(*all, size_name)).c_str());
}
