//===- Attention.cpp - cuDNN in place of the attention kernels ------------===//

#include "runtime/cuda/cudnn/Attention.h"

#include "runtime/cuda/Driver.h"
#include "runtime/logging/Units.h"
#include "support/Error.h"

#include <bit>
#include <cassert>

using namespace ftc;
using namespace ftc::cuda;
using namespace ftc::cuda::cudnn;

constexpr std::string_view notDeterministic =
    "cuDNN's is not deterministic on this GPU";

/// Whether cuDNN serves `arch` with its Ampere kernels. Their backward pass is
/// never deterministic on packed input, and can't read a packed `log_sum`.
static bool usesAmpereKernels(int arch) {
  return arch / 10 == 8 || arch / 10 == 12;
}

/// cuDNN's refusals go on to list every engine that it tried.
static std::string getFirstLine(const std::exception &error) {
  std::string_view text = error.what();
  text = text.substr(0, text.find('\n'));
  return std::string(text.substr(0, text.find(" for __")));
}

static void *asPointer(CUdeviceptr address) {
  return std::bit_cast<void *>(address);
}

CudnnAttention::CudnnAttention(const Plan &plan, const GpuInfo &gpu,
                               CUstream stream, bool deterministic)
    : plan(plan), arch(gpu.arch), stream(stream), deterministic(deterministic),
      tables(plan.bounds.tokens) {
  for (const KernelInfo &kernel : plan.kernels)
    if (kernel.attention && !kinds.contains(*kernel.attention))
      consider(*kernel.attention, kinds[*kernel.attention]);
}

/// The limits that are known without loading cuDNN, whose planner also accepts
/// some graphs that it can't run, such as f32 ones.
std::optional<std::string>
CudnnAttention::checkRules(const AttentionInfo &info) const {
  if (info.placed)
    return "for pairs and for generation, whose keys lie apart";
  if (info.dtype != DType::BF16 && info.dtype != DType::F16)
    return "cuDNN needs bf16 or f16";
  if (arch < 80)
    return "cuDNN needs sm_80 or newer";
  if (info.dropout != 0)
    return "cuDNN would drop other weights than the seed decides";
  if (info.scale <= 0)
    return "cuDNN needs a positive scale";
  int64_t widest = info.backward && arch / 10 != 9 ? 128 : 256;
  if (info.head % 8 != 0 || info.head > widest)
    return std::format("cuDNN needs a head size that is a multiple of 8, up to "
                       "{}",
                       widest);
  return std::nullopt;
}

void CudnnAttention::consider(const AttentionInfo &info, Kind &kind) {
  kind.declined = checkRules(info);
  if (kind.declined)
    return;
  try {
    if (!handle)
      handle = createHandle(stream, Use::Attention);
    if (info.backward && deterministic && usesAmpereKernels(arch))
      fail("{}", notDeterministic);
    // The least demanding bucket: a pass full of short examples.
    Bucket bucket = tables.roundUp(1, 1);
    kind.calls[std::bit_cast<uint64_t>(bucket)] = build(info, bucket);
  } catch (const std::exception &error) {
    kind.declined = getFirstLine(error);
    return;
  }
  for (int64_t width :
       {info.heads * info.head, info.kvHeads * info.head, info.heads})
    tables.addWidth(width);
}

CudnnAttention::Call CudnnAttention::build(const AttentionInfo &info,
                                           Bucket bucket) const {
  if (bucket.sequences == 0)
    fail("a pass has too many examples for cuDNN");
  GraphOptions options{.backward = info.backward,
                       .bf16 = info.dtype == DType::BF16,
                       .deterministic = deterministic,
                       .packedLogSum =
                           !info.backward || !usesAmpereKernels(arch),
                       .heads = info.heads,
                       .kvHeads = info.kvHeads,
                       .head = info.head,
                       .window = info.window < bucket.longest ? info.window : 0,
                       .scale = float(info.scale),
                       .sequences = bucket.sequences,
                       .longest = bucket.longest,
                       .tokens = roundUpToTiles(plan.bounds.tokens)};
  Call call{Graph(handle.get(), arch, options)};
  size_t bytes = call.graph.getWorkspaceBytes();

  if (!options.packedLogSum) {
    options.backward = false;
    call.unpacker.emplace(handle.get(), arch, options);
    // Both sizes are multiples of 256, since they count whole tiles.
    call.logSumBytes =
        options.sequences * info.heads * options.longest * sizeof(float);
    call.outputBytes =
        options.tokens * info.heads * info.head * getByteWidth(info.dtype);
    bytes =
        call.logSumBytes +
        std::max(bytes, call.outputBytes + call.unpacker->getWorkspaceBytes());
  }
  if (bytes > plan.workspaceBytes)
    fail("cuDNN wants {} of workspace, not {}, for {} of up to {}",
         formatBytes(bytes), formatBytes(plan.workspaceBytes),
         formatCount(bucket.sequences, "sequence"),
         formatCount(bucket.longest, "token"));
  return call;
}

std::optional<std::string> CudnnAttention::whyDeclined(size_t kernel) const {
  return kinds.at(getInfo(kernel)).declined;
}

bool CudnnAttention::needsNondeterminism(size_t kernel) const {
  return whyDeclined(kernel) == notDeterministic;
}

uint64_t CudnnAttention::fillTables(std::span<const int32_t> positions,
                                    int64_t paddedTokens,
                                    std::span<int32_t> values) const {
  return std::bit_cast<uint64_t>(tables.fill(positions, paddedTokens, values));
}

bool CudnnAttention::prepare(size_t kernel, int64_t paddedTokens,
                             uint64_t key) {
  const AttentionInfo &info = getInfo(kernel);
  Kind &kind = kinds.at(info);
  if (kind.declined)
    return false;
  auto [entry, isNew] = kind.calls.try_emplace(key);
  try {
    if (isNew)
      entry->second = build(info, std::bit_cast<Bucket>(key));
  } catch (const std::exception &error) {
    lastRefusal = getFirstLine(error);
  }
  return entry->second.has_value();
}

void CudnnAttention::enqueue(size_t kernel, int64_t paddedTokens, uint64_t key,
                             std::span<const CUdeviceptr> buffers,
                             CUdeviceptr values, CUdeviceptr workspace) {
  const AttentionInfo &info = getInfo(kernel);
  const Call &call = kinds.at(info).calls.at(key).value();
  auto offsets = [&](int64_t width) {
    return asPointer(values + tables.findOffsets(width));
  };
  Addresses addresses = {{QueryLengths, asPointer(values)},
                         {KeyLengths, asPointer(values)},
                         {QueryOffsets, offsets(info.heads * info.head)},
                         {OutputOffsets, offsets(info.heads * info.head)},
                         {KeyOffsets, offsets(info.kvHeads * info.head)},
                         {ValueOffsets, offsets(info.kvHeads * info.head)},
                         {LogSumOffsets, offsets(info.heads)}};

  // The operands are in the order of the buffers, less `positions`.
  constexpr size_t positions = 3;
  assert(buffers.size() == size_t(info.backward ? ValueGrad : LogSum) + 1);
  int64_t operand = Query;
  for (size_t i = 0; i < buffers.size(); ++i)
    if (i != positions)
      addresses[operand++] = asPointer(buffers[i]);

  if (call.unpacker) {
    // Nothing writes past a sequence's end, but whole tiles may be read.
    Driver::get().cuMemsetD8Async(workspace, 0, call.logSumBytes, stream);
    addresses[LogSum] = asPointer(workspace);
    workspace += call.logSumBytes;
    Addresses forward = addresses;
    forward[Output] = asPointer(workspace);
    call.unpacker->execute(forward, asPointer(workspace + call.outputBytes));
  }
  call.graph.execute(addresses, asPointer(workspace));
}
