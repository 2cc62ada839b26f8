// Payne and Hanek's method, in 64-bit integers.
//
// x is m * 2^e for a whole number m, and has x * 2 / pi quarter turns. The bits of 2 / pi that are
// worth 2^(2 - e) or more add only whole turns, and so are skipped. Those far below are too small
// to matter. That leaves a window of bits to multiply m with. The first two bits of the product
// count quarter turns, and the others are a fraction of one.
//
// For the f64 that is closest to a multiple of pi / 2, the fraction starts with 61 zeros. So the
// window needs 2 + 61 + 53 bits for the result, and 53 more for m: three words. An f32 needs two.
#include "compiler/scalars/HugeAngles.h"
#include "compiler/scalars/Coefficients.h"

using namespace mlir;

namespace opsmith {

using Words = SmallVector<Index>;

/// The 64 bits that start `count` bits into `high`, and go on in `low`. The count may be 0 to 63.
static Index shiftIn(Index high, Index low, Index count) {
  return high << count | low >> 1 >> (count ^ 63);
}

/// `count` words of the table, from the bit `first` on, which is at most `greatestFirst`. They are
/// chosen among constants, one bit of the word's number at a time, so that no memory is needed.
static Words windowOfTwoOverPi(IndexBuilder &b, Index first, int greatestFirst, size_t count) {
  size_t lastWord = greatestFirst / 64;
  Words words;
  for (uint64_t word : ArrayRef(fitted::twoOverPi).take_front(lastWord + count + 1))
    words.push_back(b.integer(b.getI64Type(), static_cast<int64_t>(word)));
  for (size_t distance = llvm::bit_floor(lastWord); distance; distance /= 2) {
    Index moves = (first & 64 * distance) != 0;
    for (size_t at = 0; at < count + distance && at + distance < words.size(); ++at)
      words[at] = moves.select(words[at + distance], words[at]);
  }
  return llvm::map_to_vector(
      llvm::seq(count), [&](size_t at) { return shiftIn(words[at], words[at + 1], first & 63); });
}

/// The two highest words of the product, of which only as many are kept as the window has.
static std::pair<Index, Index> multiplyWindow(IndexBuilder &b, Index m, const Words &window) {
  auto middle = arith::MulUIExtendedOp::create(b, m, window[1]);
  Index high = m * window[0] + middle.getHigh(), low = b(middle.getLow());
  if (window.size() == 2)
    return {high, low};
  Index sum = low + arith::MulUIExtendedOp::create(b, m, window[2]).getHigh();
  return {sum.unsignedLess(low).select(high + 1, high), sum};
}

/// Converts a signed fraction of a quarter turn, in two words, to radians. It rounds only once.
static Float toRadians(Float like, Index high, Index low) {
  IndexBuilder &b = like.builder();
  Index sign = b(arith::ShRSIOp::create(b, high, b.integer(b.getI64Type(), 63)));
  Index zeros = b(math::CountLeadingZerosOp::create(b, (high ^ sign) | 1));
  Index digits = shiftIn(high ^ sign, low ^ sign, zeros);
  Index quarterPi = b.integer(b.getI64Type(), static_cast<int64_t>(fitted::quarterPi));
  Index product = b(arith::MulUIExtendedOp::create(b, digits, quarterPi).getHigh()) >> 1;
  Float scaled(b, arith::SIToFPOp::create(b, Value(like).getType(), (product ^ sign) - sign));
  Index field = (zeros * -1 + (like.bias() - 62)).to(b.getIntegerType(like.width()));
  return scaled * like.fromBits(field << like.fractionBits());
}

ReducedAngle reduceHugeAngle(Float x) {
  IndexBuilder &b = x.builder();
  int64_t leadingOne = int64_t{1} << x.fractionBits();
  Index bits = x.bits().to(b.getI64Type()), m = (bits & (leadingOne - 1)) | leadingOne;
  // The table's bit number 63 + k is worth 2^-k, and the window starts at the one worth 2^(1 - e).
  int fieldToFirst = 62 - x.bias() - x.fractionBits(), greatestField = 2 * x.bias() + 1;
  Words window = windowOfTwoOverPi(b, (bits >> x.fractionBits()) + fieldToFirst,
                                   greatestField + fieldToFirst, x.isF32() ? 2 : 3);
  auto [high, low] = multiplyWindow(b, m, window);
  // Half a quarter turn or more counts as a whole one, and the fraction then reads as negative.
  Index turns = (high + (int64_t{1} << 61)) >> 62;
  Float rest = toRadians(x, high << 2 | low >> 62, low << 2);
  return {select(x == infinity, notANumber, rest), turns.to(b.getIntegerType(x.width()))};
}

} // namespace opsmith
