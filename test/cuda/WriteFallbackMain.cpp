//===- WriteFallbackMain.cpp - Gives pytest the text of a fallback --------===//
//
// ftc-write-fallback attention|product SYMBOL SHAPE, where SHAPE and the output
// are the structs of Fallbacks.h in JSON.
//
//===----------------------------------------------------------------------===//

#include "passes/emit/cuda/Fallbacks.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace ftc::cuda {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelText, text, blocks, threads,
                                   sharedBytes, preludes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AttentionShape, backward, dtype,
                                                tokens, heads, kvHeads, head,
                                                window, scale, dropout, keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProductShape, input, output,
                                                transposeA, transposeB, batched,
                                                grouped)
} // namespace ftc::cuda

int main(int argc, char **argv) try {
  if (argc != 4)
    throw std::runtime_error("expected a kind, a symbol and a shape");
  nlohmann::json shape = nlohmann::json::parse(argv[3]);
  std::cout << nlohmann::json(std::string_view(argv[1]) == "attention"
                                  ? ftc::cuda::writeAttention(argv[2], shape)
                                  : ftc::cuda::writeProduct(argv[2], shape));
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
