#include "codegen/gpu/DeviceImages.h"
#include "llvm/ADT/StringExtras.h"
#include <lzma.h>

using namespace llvm;

namespace opsmith {

/// Compresses with LZMA. Told that a cubin's instructions are 16 bytes long, it gives a result a
/// quarter smaller than Zstandard's. If it fails, the image stays uncompressed.
static void compress(CodeImage &image) {
  lzma_options_lzma options;
  lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
  options.dict_size = 2 << 20;
  options.lc = image.about.is_ptx ? 4 : 0;
  options.lp = options.pb = image.about.is_ptx ? 0 : 4;
  lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, nullptr}};
  ArrayRef<uint8_t> whole = arrayRefFromStringRef(image.bytes);
  std::vector<uint8_t> stream(lzma_stream_buffer_bound(whole.size()));
  size_t size = 0;
  if (lzma_stream_buffer_encode(filters, LZMA_CHECK_NONE, nullptr, whole.data(), whole.size(),
                                stream.data(), &size, stream.size()) != LZMA_OK)
    return;
  image.about.bytes = std::ssize(whole);
  image.about.compressed_bytes = static_cast<int64_t>(size);
  image.bytes = toStringRef(ArrayRef(stream).take_front(size));
}

// Each image ends in a zero byte, since PTX is a C string.
std::string packImages(int32_t kernelCount, MutableArrayRef<CodeImage> images, bool compresses) {
  DeviceModule header{kernelCount, static_cast<int32_t>(images.size())};
  std::string bytes(sizeof header + images.size() * sizeof(DeviceImage), '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  for (auto [number, image] : enumerate(images)) {
    image.bytes.push_back('\0');
    if (compresses)
      compress(image);
    bytes.resize(alignTo(bytes.size(), IMAGE_ALIGNMENT));
    image.about.offset = static_cast<int64_t>(bytes.size());
    std::memcpy(&bytes[sizeof header + number * sizeof image.about], &image.about,
                sizeof image.about);
    bytes += image.bytes;
  }
  return bytes;
}

} // namespace opsmith
