// Calls the standard ops on a program's own containers, and on the tensors that ops return.
#include <cstdio>
#include <opsmith/op.hpp>
#include <opsmith/std.h>
#include <vector>

namespace {

void print(const char *name, const opsmith::Tensor &tensor) {
  std::printf("%s:", name);
  for (float element : tensor.elements<float>())
    std::printf(" %g", element);
  std::printf("\n");
}

} // namespace

int main() try {
  opsmith::Op matmul(opsmith_op_std_matmul()), fill(opsmith_op_std_fill());
  opsmith::Op split(opsmith_op_std_split()), concat(opsmith_op_std_concat());

  const std::vector<float> values = {1, 2, 3, 4, 5, 6};
  opsmith::View a(values, {2, 3});
  opsmith::View transposed(values, {3, 2}, {1, 3});
  opsmith::Tensor product = matmul.run({a, transposed});
  print("product", product);

  // A list of results, an op that writes in place, and a list of arguments.
  std::vector<opsmith::Tensor> columns = split.runList({product, {1, 1}, 1});
  fill({columns[0], 0});
  opsmith::Tensor joined = concat.run({{a, columns[0], columns[1]}, 1});
  print("joined", joined);

  try {
    fill({a, 0});
  } catch (const opsmith::Error &error) {
    std::printf("%s\n", error.what());
  }
} catch (const std::exception &error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
