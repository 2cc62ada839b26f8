#include "dialects/support/DTypes.h"

using namespace mlir;

namespace opsmith {

Type typeOf(MLIRContext *context, DType dtype) {
  DLDataType type = dtype_info[dtype].dlpack;
  auto floatOf = [&](unsigned bits) -> Type {
    if (bits == 16)
      return Float16Type::get(context);
    return bits == 32 ? Type(Float32Type::get(context)) : Float64Type::get(context);
  };
  switch (type.code) {
  case kDLInt:
    return IntegerType::get(context, type.bits);
  case kDLUInt:
    return IntegerType::get(context, type.bits, IntegerType::Unsigned);
  case kDLFloat:
    return floatOf(type.bits);
  case kDLBfloat:
    return BFloat16Type::get(context);
  case kDLComplex:
    return ComplexType::get(floatOf(type.bits / 2));
  default:
    return IntegerType::get(context, 1);
  }
}

std::optional<DType> dtypeOf(Type type) {
  for (DType dtype = 0; dtype < DTYPE_COUNT; ++dtype)
    if (typeOf(type.getContext(), dtype) == type)
      return dtype;
  return std::nullopt;
}

SmallVector<DType> membersOf(DTypeSet set) {
  SmallVector<DType> members;
  for (DType dtype = 0; dtype < DTYPE_COUNT; ++dtype)
    if (set >> dtype & 1)
      members.push_back(dtype);
  return members;
}

StringRef shortNameOf(DType dtype) {
  static constexpr StringLiteral names[DTYPE_COUNT] = {"bool", "i8",  "i16", "i32", "i64",
                                                       "u8",   "u16", "u32", "u64", "f16",
                                                       "bf16", "f32", "f64", "c64", "c128"};
  return names[dtype];
}

std::optional<DType> parseDType(StringRef name) {
  for (DType dtype = 0; dtype < DTYPE_COUNT; ++dtype)
    if (name == shortNameOf(dtype) || name == dtype_info[dtype].name)
      return dtype;
  return std::nullopt;
}

int64_t byteWidth(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * byteWidth(complex.getElementType());
  return type.isIntOrFloat() ? llvm::divideCeil(type.getIntOrFloatBitWidth(), 8) : sizeof(int64_t);
}

} // namespace opsmith
