//===- Fallbacks.cpp - Kernels that do the libraries' work ----------------===//

#include "passes/emit/cuda/Fallbacks.h"

#include "support/Error.h"

#include <algorithm>

namespace ftc::cuda {

namespace {
struct FallbackType {
  std::string_view dtype, name, realName;
  int64_t bytes, realBytes;
};

/// The last parameters of the prelude's `AttentionBlock`, and what follows
/// from them. The prelude asserts that its layouts fit `sharedBytes`, and it is
/// right with any number of blocks.
struct AttentionTiling {
  int64_t streamRows = 32, stages = 2, scalarRowsPerLane = 4;
  bool splitsKeys = false;
  int64_t blocks = 0, sharedBytes = 0;
};
} // namespace

constexpr int64_t fallbackWarps = 4, fallbackThreads = 32 * fallbackWarps;
constexpr int64_t largestHead = 256;

static FallbackType findFallbackType(std::string_view dtype) {
  for (FallbackType type : {FallbackType{"f32", "float", "float", 4, 4},
                            FallbackType{"f64", "double", "double", 8, 8},
                            FallbackType{"bf16", "bf16", "float", 2, 4},
                            FallbackType{"f16", "f16", "float", 2, 4}})
    if (type.dtype == dtype)
      return type;
  fail("no CUDA kernel for attention or products takes {}", dtype);
}

static AttentionTiling chooseTiling(const AttentionShape &shape,
                                    const FallbackType &type) {
  AttentionTiling tiling;
  bool prefersTensorCores = type.bytes == 2;
  int64_t width = (shape.head + 15) / 16 * 16;
  tiling.splitsKeys = shape.backward && width > 64;

  // The matrices that a warp holds get half of a thread's 255 registers.
  int64_t matrices = !shape.backward ? 2 : tiling.splitsKeys ? 3 : 4;
  int64_t registersPerRow = matrices * width / 8 * type.realBytes / 4;
  while (tiling.scalarRowsPerLane > 1 &&
         tiling.scalarRowsPerLane * registersPerRow > 128)
    tiling.scalarRowsPerLane /= 2;
  int64_t ownRows =
      fallbackWarps * (prefersTensorCores ? 16 : 4 * tiling.scalarRowsPerLane);

  auto countSharedBytes = [&] {
    int64_t rowBytes = width * type.bytes + 16;
    int64_t perStreamRow = 2 * tiling.stages * rowBytes;
    if (shape.backward)
      perStreamRow += rowBytes + 4 * type.realBytes;
    return std::max(ownRows * rowBytes, tiling.streamRows * perStreamRow);
  };
  // Two blocks should fit a multiprocessor: that of a consumer chip for tensor
  // cores, which gain from long tiles, and otherwise even that of sm_75.
  int64_t wantedBytes = (prefersTensorCores ? 48 : 32) << 10;
  while (tiling.streamRows > (prefersTensorCores ? 16 : 8) &&
         countSharedBytes() > wantedBytes)
    tiling.streamRows /= 2;
  if (countSharedBytes() > 64 << 10)
    tiling.stages = 1;
  tiling.sharedBytes = countSharedBytes();

  int64_t keyRoles = !shape.backward ? 0 : tiling.splitsKeys ? 2 : 1;
  tiling.blocks = std::max<int64_t>((shape.tokens + ownRows - 1) / ownRows, 1) *
                  (shape.heads + keyRoles * shape.kvHeads);
  return tiling;
}

static std::string writeAttentionParameters(const AttentionShape &shape,
                                            const FallbackType &type) {
  int64_t statistics = shape.tokens * shape.heads;
  int64_t queries = statistics * shape.head;
  int64_t keys =
      (shape.keys ? shape.keys : shape.tokens) * shape.kvHeads * shape.head;
  std::string text = shape.keys ? "    Count tokens,\n    Count keys,\n"
                                : "    Count tokens,\n";
  auto add = [&](bool written, std::string_view element, std::string_view name,
                 int64_t elements, bool last = false) {
    text += fmt::format("    {}{} *__restrict__ {}{} // {} elements\n",
                        written ? "" : "const ", element, name,
                        last ? ") {" : ",", elements);
  };
  auto addOptional = [&] {
    if (shape.dropout > 0)
      add(false, "int", "seeds", shape.tokens);
    if (shape.keys)
      add(false, "int", "places", shape.tokens);
  };

  add(false, type.name, "query", queries);
  add(false, type.name, "key", keys);
  add(false, type.name, "value", keys);
  add(false, "int", "positions", shape.tokens);
  if (!shape.backward) {
    addOptional();
    add(true, type.name, "output", queries);
    add(true, type.realName, "logSum", statistics, /*last=*/true);
    return text;
  }
  add(false, type.name, "output", queries);
  add(false, type.realName, "logSum", statistics);
  add(false, type.name, "outputGrad", queries);
  addOptional();
  add(true, type.name, "queryGrad", queries);
  add(true, type.name, "keyGrad", keys);
  add(true, type.name, "valueGrad", keys, /*last=*/true);
  return text;
}

/// Unless told that two blocks at a time will do, ptxas spills a few registers
/// to fit one more.
static std::string writeFallbackHeading(const std::string &symbol) {
  return fmt::format(
      "extern \"C\" __global__ void __launch_bounds__({}, 2) {}(\n",
      fallbackThreads, symbol);
}

KernelText writeAttention(const std::string &symbol,
                          const AttentionShape &shape) {
  if (shape.head > largestHead)
    refuse("attention on CUDA takes heads of at most {} elements, not {}; use "
           "more heads, or --target cpu",
           largestHead, shape.head);
  FallbackType type = findFallbackType(shape.dtype);
  AttentionTiling tiling = chooseTiling(shape, type);
  bool drops = shape.dropout > 0;
  // A window that holds every token hides none, and may not fit an int.
  int64_t window =
      shape.window < std::max(shape.tokens, shape.keys) ? shape.window : 0;
  const char *keys = shape.keys ? "keys" : "tokens";

  KernelText kernel{writeFallbackHeading(symbol) +
                        writeAttentionParameters(shape, type),
                    tiling.blocks,
                    fallbackThreads,
                    tiling.sharedBytes,
                    {"Arithmetic.cuh", "Instructions.cuh", "WarpTiles.cuh",
                     "AttentionBlock.cuh", "Attention.cuh"}};
  kernel.text += fmt::format(
      R"(  using Block = fallbacks::AttentionBlock<
      {}, /*Heads=*/{}, /*KvHeads=*/{}, /*Head=*/{}, /*Window=*/{}, /*Drops=*/{}, /*Placed=*/{},
      /*StreamRows=*/{}, /*Stages=*/{}, /*ScalarRowsPerLane=*/{}, /*SharedBytes=*/{}>;
  fallbacks::AttentionInputs<Block> inputs{{
      query, key, value, positions, {}, {}, /*scale=*/{:#}, /*dropout=*/{:#}}};
)",
      type.name, shape.heads, shape.kvHeads, shape.head, window, drops,
      shape.keys > 0, tiling.streamRows, tiling.stages,
      tiling.scalarRowsPerLane, tiling.sharedBytes, drops ? "seeds" : "nullptr",
      shape.keys ? "places" : "nullptr", shape.scale, shape.dropout);
  if (!shape.backward) {
    kernel.text += fmt::format(
        "  fallbacks::attend(tokens, {}, inputs, output, logSum);\n}}\n", keys);
    return kernel;
  }
  kernel.preludes.emplace_back("AttentionGrad.cuh");
  kernel.text += fmt::format(
      R"(  fallbacks::attendBackward<Block, /*splitsKeys=*/{}>(
      tokens, {}, inputs, {{output, logSum, outputGrad, queryGrad, keyGrad, valueGrad}});
}}
)",
      tiling.splitsKeys, keys);
  return kernel;
}

/// A padded 16x64 slice of each factor.
static int64_t countProductSharedBytes(const FallbackType &input) {
  return input.realBytes * 2 * 16 * 68;
}

KernelText writeProduct(const std::string &symbol, const ProductShape &shape) {
  FallbackType input = findFallbackType(shape.input);
  // The extents come with the launch, so the grid is one that fills a large
  // chip.
  int64_t blocks = 512, sharedBytes = countProductSharedBytes(input);
  std::string parameters, arguments;
  if (shape.batched) {
    parameters =
        ",\n    long long batch, long long strideA, long long strideB, "
        "long long strideC";
    arguments = ", batch, strideA, strideB, strideC";
  }
  if (shape.grouped) {
    parameters += ",\n    const int *__restrict__ ends";
    arguments += ", ends";
  }
  std::string body = fmt::format(
      R"(    const {0} *__restrict__ a, const {0} *__restrict__ b, {1} *__restrict__ c,
    int m, int n, int k, int lda, int ldb, int ldc, int accumulate{6}) {{
  fallbacks::{5}<{0}, {1}, /*transposeA=*/{2}, /*transposeB=*/{3},
                          /*sharedBytes=*/{4}>(
      a, b, c, m, n, k, lda, ldb, ldc, accumulate{7});
}}
)",
      input.name, findFallbackType(shape.output).name, shape.transposeA,
      shape.transposeB, sharedBytes,
      shape.batched ? "multiplyBatch" : "multiplyMatrices", parameters,
      arguments);
  return {writeFallbackHeading(symbol) + body,
          blocks,
          fallbackThreads,
          sharedBytes,
          {"Arithmetic.cuh", "Product.cuh"}};
}

KernelText writeDenseCopy(std::string_view function,
                          const std::string &symbol) {
  std::string body = fmt::format(
      R"(    char *packed, char *padded, const int *starts, const int *lengths,
    int sequences, int longest, int rowBytes, int denseBytes) {{
  dense::{}(
      {{packed, padded, starts, lengths, sequences, longest, rowBytes, denseBytes}});
}}
)",
      function);
  return {writeFallbackHeading(symbol) + body,
          /*blocks=*/2048,
          fallbackThreads,
          /*sharedBytes=*/0,
          {"Dense.cuh"}};
}

KernelText writeConvolution(const std::string &symbol,
                            const ConvolutionShape &shape, int64_t examples) {
  FallbackType type = findFallbackType(getName(shape.dtype));
  int64_t inputs = shape.inputChannels, outputs = shape.outputChannels,
          groups = shape.groups;
  auto area = [](ConvolutionShape::Pair sides) { return sides[0] * sides[1]; };
  auto spellSide = [&](int side) {
    return fmt::format("fallbacks::Side<{}, {}, {}, {}, {}, {}>",
                       shape.inputSize[side], shape.outputSize[side],
                       shape.kernel[side], shape.stride[side],
                       shape.padding[side], shape.dilation[side]);
  };
  struct Part {
    std::string_view name, method;
    int64_t rows, columns;
  };
  std::array<Part, 3> parts = {
      {{"input", "computeInput", examples * area(shape.inputSize), inputs},
       {"filter", "computeFilter", outputs,
        area(shape.kernel) * inputs / groups},
       {"output", "computeOutput", examples * area(shape.outputSize),
        outputs}}};

  KernelText kernel{writeFallbackHeading(symbol),
                    0,
                    fallbackThreads,
                    countProductSharedBytes(type),
                    {"Arithmetic.cuh", "Product.cuh", "Convolution.cuh"}};
  const Part *result = &parts[shape.computes];
  for (const Part &part : parts) {
    if (part.rows > INT32_MAX / 2)
      refuse(
          "a convolution on CUDA takes up to 2^30 pixels a micro-batch; lower "
          "data.size or train.batch");
    kernel.text += fmt::format("    {}{} *__restrict__ {}, // {} elements\n",
                               result == &part ? "" : "const ", type.name,
                               part.name, part.rows * part.columns);
  }
  kernel.text += fmt::format(
      R"(    int examples) {{
  fallbacks::Convolution<
      {}, {}, {},
      /*Inputs=*/{}, /*Outputs=*/{}, /*Groups=*/{}, /*accumulates=*/{},
      /*sharedBytes=*/{}>::{}(input, filter, output, examples);
}}
)",
      type.name, spellSide(0), spellSide(1), inputs / groups, outputs / groups,
      groups, shape.accumulate, kernel.sharedBytes, result->method);
  kernel.blocks = std::min<int64_t>(
      (result->rows + 63) / 64 * ((result->columns + 63) / 64), 2048);
  return kernel;
}

} // namespace ftc::cuda
