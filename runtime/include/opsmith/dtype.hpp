// Maps C++ element types to DLPack's dtypes.
#ifndef OPSMITH_DTYPE_HPP
#define OPSMITH_DTYPE_HPP

#include "opsmith/abi.h"
#include <complex>
#include <string>
#include <type_traits>

// Before version 13, GCC defines __FLT16_MAX__ on AArch64 too, but has the type there only in C.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) &&                                              \
    (defined(__clang__) || __GNUC__ >= 13 || defined(__SSE2__))
#define OPSMITH_HAS_FLOAT16 1
#endif

namespace opsmith {
inline namespace v1 {

/// The bits of a float16. It names the dtype, and has no arithmetic.
struct Float16 {
  uint16_t bits;
};

/// The bits of a bfloat16. It names the dtype, and has no arithmetic.
struct BFloat16 {
  uint16_t bits;
};

namespace detail {

template <typename T, typename... Choices>
inline constexpr bool isOneOf = (std::is_same_v<T, Choices> || ...);

template <typename T>
inline constexpr bool isFloat = isOneOf<T, Float16, float, double>;
#ifdef OPSMITH_HAS_FLOAT16
template <>
inline constexpr bool isFloat<_Float16> = true;
#endif

template <typename T>
constexpr uint8_t dtypeCode() {
  if constexpr (std::is_same_v<T, bool>)
    return OPSMITH_DL_BOOL;
  else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(int64_t))
    return std::is_signed_v<T> ? kDLInt : kDLUInt;
  else if constexpr (isFloat<T>)
    return kDLFloat;
  else if constexpr (std::is_same_v<T, BFloat16>)
    return kDLBfloat;
  else {
    static_assert(isOneOf<T, std::complex<float>, std::complex<double>>,
                  "Opsmith has no dtype for this element type");
    return kDLComplex;
  }
}

inline bool isSameDType(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

} // namespace detail

/// The dtype of the element type `T`. Specialize it for a type of your own, such as CUDA's
/// `__half`.
template <typename T>
inline constexpr DLDataType dtypeOf = {detail::dtypeCode<T>(), static_cast<uint8_t>(8 * sizeof(T)),
                                       1};

template <typename T>
inline constexpr DLDataType dtypeOf<const T> = dtypeOf<T>;

/// NumPy's name for a dtype, such as "float32".
inline std::string dtypeName(DLDataType dtype) {
  std::string bits = std::to_string(dtype.bits);
  if (dtype.lanes == 1) {
    switch (dtype.code) {
    case OPSMITH_DL_BOOL:
      return "bool";
    case kDLInt:
      return "int" + bits;
    case kDLUInt:
      return "uint" + bits;
    case kDLFloat:
      return "float" + bits;
    case kDLBfloat:
      return "bfloat" + bits;
    case kDLComplex:
      return "complex" + bits;
    default:
      break;
    }
  }
  return "an unknown dtype (DLPack code " + std::to_string(dtype.code) + ", " + bits + " bits, " +
         std::to_string(dtype.lanes) + " lanes)";
}

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_DTYPE_HPP
