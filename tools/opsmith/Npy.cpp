// A file is a magic string, a version, the length of its header, the header, and the elements. The
// header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "tools/opsmith/Npy.h"
#include "codegen/common/Programs.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace opsmith {

constexpr StringLiteral magic = "\x93NUMPY";

/// In the order of the dtypes. NumPy saves the bfloat16 of ml_dtypes as two bytes without a type.
constexpr StringLiteral codes[DTYPE_COUNT] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4",
                                              "u8", "f2", "V2", "f4", "f8", "c8", "c16"};

/// The text that the pattern's group matches after the key.
static std::optional<StringRef> findField(StringRef header, StringRef key, StringRef pattern) {
  SmallVector<StringRef> groups;
  if (!Regex(("['\"]" + key + "['\"] *: *" + pattern).str()).match(header, &groups))
    return std::nullopt;
  return groups[1];
}

/// Takes the header off the front of the bytes.
static std::optional<StringRef> takeHeader(StringRef &bytes) {
  size_t start = bytes.starts_with("\1") ? 4 : 6;
  if (bytes.size() < start || bytes[0] < 1 || bytes[0] > 3)
    return std::nullopt;
  size_t length = start == 4 ? support::endian::read16le(bytes.data() + 2)
                             : support::endian::read32le(bytes.data() + 2);
  StringRef header = bytes.substr(start, length);
  bytes = bytes.substr(start + length);
  return header.size() == length ? std::optional(header) : std::nullopt;
}

static Expected<Array> parseNpy(StringRef bytes) {
  if (bytes.starts_with("PK"))
    return createStringError("it is an .npz archive; save each array with numpy.save");
  if (!bytes.consume_front(magic))
    return createStringError("it is not a file that numpy.save wrote");
  StringRef header = takeHeader(bytes).value_or("");
  auto descr = findField(header, "descr", R"(['"]([^'"]*)['"])");
  auto order = findField(header, "fortran_order", "(True|False)");
  auto sizes = findField(header, "shape", R"(\(([0-9L, ]*)\))");
  if (!order || !sizes)
    return createStringError("its header is damaged, or of a later version than 3");
  const auto *code = find(codes, descr.value_or("").ltrim("<>|="));
  if (code == std::end(codes))
    return createStringError("its dtype is " + (descr ? "'" + descr->str() + "'" : "structured") +
                             ", which Opsmith does not have");
  auto dtype = static_cast<DType>(code - codes);

  SmallVector<StringRef> words;
  SplitString(*sizes, words, "L, ");
  SmallVector<int64_t> shape, strides;
  uint64_t width = dtype_info[dtype].dlpack.bits / 8, count = 1;
  for (StringRef word : words) {
    if (!to_integer(word, shape.emplace_back(), 10) || shape.size() > OPSMITH_MAX_RANK)
      return createStringError("its shape is too large");
    strides.push_back(static_cast<int64_t>(count));
    count = SaturatingMultiply<uint64_t>(count, shape.back());
  }
  // NumPy too reads the first array of a file that holds several.
  if (SaturatingMultiply(count, width) > bytes.size())
    return createStringError(formatv("it is cut short: its shape needs {0} bytes, and it has {1}",
                                     SaturatingMultiply(count, width), bytes.size()));
  Expected<Array> array = Array::create(
      dtype, shape, order == "True" && count ? ArrayRef(strides) : ArrayRef<int64_t>());
  if (!array)
    return array;
  MutableArrayRef<char> memory = array->getMemory();
  copy(bytes.take_front(memory.size()), memory.begin());
  size_t part = dtype >= DTYPE_C64 ? width / 2 : width;
  for (size_t at = 0; descr->starts_with(">") && at < memory.size(); at += part)
    std::reverse(&memory[at], &memory[at] + part);
  return array;
}

Expected<Array> readNpy(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  Expected<Array> array =
      file ? parseNpy((*file)->getBuffer()) : Expected<Array>(errorCodeToError(file.getError()));
  if (!array)
    return createStringError("cannot read '" + path + "': " + toString(array.takeError()));
  return array;
}

Error writeNpy(StringRef path, const Array &array) {
  constexpr size_t start = magic.size() + 4, alignment = 64;
  ArrayRef<int64_t> shape = array.getShape();
  std::string header =
      formatv("{{'descr': '{0}{1}', 'fortran_order': False, 'shape': ({2}{3}), }",
              array.getTensor().dtype.bits == 8 ? '|' : '<', codes[array.getDType()],
              make_range(shape.begin(), shape.end()), shape.size() == 1 ? "," : "");
  header.resize(alignTo(start + header.size() + 1, alignment) - start, ' ');
  header.back() = '\n';
  char versionAndLength[] = {1, 0, 0, 0};
  support::endian::write16le(versionAndLength + 2, header.size());
  return writeFile(path,
                   magic.str() + std::string(versionAndLength, 4) + header + array.getElements());
}

} // namespace opsmith
