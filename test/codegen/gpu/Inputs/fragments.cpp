// Runs the simulator's matrix instructions on registers that are filled as NVIDIA's CuTe says.
#include "tools/simulator/Warp.h"
#include <bit>
#include <cstdio>
#include <cute/tensor.hpp>
#include <random>

using namespace opsmith::simulator;

namespace {

struct Threads {
  Registers registers[WARP_THREADS] = {};

  void run(const char *name) {
    Warp warp;
    for (int lane = 0; lane < WARP_THREADS; ++lane)
      warp[lane] = &registers[lane];
    warpInstructions().at(name)(warp);
  }
};

template <typename Number>
uint32_t bitsOf(int number) {
  Number own(number);
  uint32_t bits = 0;
  memcpy(&bits, &own, sizeof own);
  return bits;
}

/// Returns a random matrix, in CuTe's column-major order, which it has put in the operands from
/// `first` on.
template <typename Number, typename Layout>
std::vector<int> fill(Threads &threads, Layout layout, int first) {
  static std::mt19937 random(1); // NOLINT(cert-msc51-cpp)
  std::vector<int> matrix(cute::size(layout));
  for (int &number : matrix)
    number = static_cast<int>(random() % 199) - (std::is_unsigned_v<Number> ? -50 : 99);
  constexpr int perWord = 4 / sizeof(Number);
  for (int lane = 0; lane < WARP_THREADS; ++lane)
    for (int value = 0; value < cute::size<1>(layout); ++value)
      threads.registers[lane].operands[first + value / perWord] |=
          bitsOf<Number>(matrix[layout(lane, value)]) << value % perWord * 8 * sizeof(Number);
  return matrix;
}

template <typename Instruction>
void checkProduct(const char *name) {
  using Traits = cute::MMA_Traits<Instruction>;
  using Sum = typename Traits::ValTypeC;
  Threads threads;
  typename Traits::CLayout sums;
  std::vector a = fill<typename Traits::ValTypeA>(threads, typename Traits::ALayout(), 0);
  std::vector b = fill<typename Traits::ValTypeB>(threads, typename Traits::BLayout(), 4);
  std::vector c = fill<Sum>(threads, sums, 6);
  threads.run(name);
  int right = 0;
  for (int lane = 0; lane < WARP_THREADS; ++lane)
    for (int value = 0; value < 4; ++value) {
      int place = sums(lane, value), sum = c[place];
      for (size_t k = 0; k < b.size() / 8; ++k)
        sum += a[place % 16 + 16 * k] * b[place / 16 + 8 * k];
      right += threads.registers[lane].results[value] == bitsOf<Sum>(sum);
    }
  printf("%s: %d of 128\n", name, right);
}

/// CuTe's layouts of a copy count bits.
template <typename Instruction>
void checkLoad(const char *name) {
  using Traits = cute::Copy_Traits<Instruction>;
  alignas(16) uint16_t memory[256];
  std::iota(std::begin(memory), std::end(memory), 1);
  Threads threads;
  for (int lane = 0; lane < WARP_THREADS; ++lane)
    threads.registers[lane].operands[0] =
        std::bit_cast<uintptr_t>(&memory[typename Traits::SrcLayout()(lane, 0) / 16]);
  threads.run(name);
  int right = 0;
  for (int lane = 0; lane < WARP_THREADS; ++lane)
    for (int half = 0; half < 8; ++half)
      right += static_cast<uint16_t>(threads.registers[lane].results[half / 2] >> half % 2 * 16) ==
               memory[typename Traits::DstLayout()(lane, 16 * half) / 16];
  printf("%s: %d of 256\n", name, right);
}

} // namespace

int main() {
  checkProduct<cute::SM80_16x8x16_F32F16F16F32_TN>("mma.m16n8k16.row.col.f32.f32");
  checkProduct<cute::SM80_16x8x16_F32BF16BF16F32_TN>("mma.m16n8k16.row.col.bf16");
  checkProduct<cute::SM80_16x8x8_F32TF32TF32F32_TN>("mma.m16n8k8.row.col.tf32");
  checkProduct<cute::SM80_16x8x32_S32S8S8S32_TN>("mma.m16n8k32.row.col.s8");
  checkProduct<cute::SM80_16x8x32_S32U8U8S32_TN>("mma.m16n8k32.row.col.u8");
  checkProduct<cute::SM80_16x8x32_S32S8U8S32_TN>("mma.m16n8k32.row.col.s8.u8");
  checkProduct<cute::SM80_16x8x32_S32U8S8S32_TN>("mma.m16n8k32.row.col.u8.s8");
  checkLoad<cute::SM75_U32x4_LDSM_N>("ldmatrix.sync.aligned.m8n8.x4.b16.p3");
  checkLoad<cute::SM75_U16x8_LDSM_T>("ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3");
}
