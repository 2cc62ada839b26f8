// Translates C prototypes to MLIR types, so that each runtime function is declared once.
//
// To add a function, write its prototype in runtime/generated.h, runtime/routine.h or
// runtime/cuda/kernel.h, and name it in the X-macro list at the end of that header.
#include "dialects/nest/RuntimeFunctions.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "runtime/cuda/kernel.h"
#include "runtime/routine.h"

using namespace mlir;

namespace opsmith {
namespace {

/// `get` returns the MLIR type of the C type `T`. A prototype with any other type does not compile.
template <typename T>
struct TypeOf;

template <typename T>
  requires(std::is_integral_v<T> || std::is_enum_v<T>) && (sizeof(T) == 4 || sizeof(T) == 8)
struct TypeOf<T> {
  static Type get(MLIRContext *context) {
    return sizeof(T) == 8 ? Type(IndexType::get(context)) : IntegerType::get(context, 32);
  }
};

template <typename T>
struct TypeOf<T *> {
  static Type get(MLIRContext *context) { return LLVM::LLVMPointerType::get(context); }
};

/// A function pointer has the type that `func.constant` gives it.
template <typename Result, typename... Parameters>
struct TypeOf<Result (*)(Parameters...)> {
  static FunctionType get(MLIRContext *context) {
    SmallVector<Type> parameters{TypeOf<Parameters>::get(context)...}, results;
    if constexpr (!std::is_void_v<Result>)
      results.push_back(TypeOf<Result>::get(context));
    return FunctionType::get(context, parameters, results);
  }
};

/// `func.call` cannot call a variadic function.
template <typename Result, typename... Parameters>
struct TypeOf<Result (*)(Parameters..., ...)> {
  static FunctionType get(MLIRContext *) { return {}; }
};

} // namespace

FunctionType findRuntimeFunction(MLIRContext *context, StringRef name) {
  static constexpr std::pair<StringLiteral, FunctionType (*)(MLIRContext *)> functions[] = {
#define OPSMITH_ENTRY(name) {#name, TypeOf<decltype(&opsmith_rt_##name)>::get},
      OPSMITH_RUNTIME_FUNCTIONS(OPSMITH_ENTRY) OPSMITH_CUDA_RUNTIME_FUNCTIONS(OPSMITH_ENTRY)
          OPSMITH_ROUTINE_FUNCTIONS(OPSMITH_ENTRY)
#undef OPSMITH_ENTRY
  };
  for (auto [known, typeOf] : functions)
    if (known == name)
      return typeOf(context);
  return {};
}

int32_t statusOf(Refusal reason) {
  // In the order of `Refusal`.
  static constexpr int32_t statuses[] = {
      OPSMITH_ERROR_VALUE,    OPSMITH_ERROR_SHAPE, OPSMITH_ERROR_OVERFLOW, OPSMITH_ERROR_INDEX,
      OPSMITH_ERROR_INTERNAL, STATUS_UNFIT,        OPSMITH_ERROR_CHECK,    OPSMITH_ERROR_LINALG};
  return statuses[static_cast<int>(reason)];
}

} // namespace opsmith
