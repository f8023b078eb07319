//===- Plan.cpp - The plan document of docs/abi.md, decoded ---------------===//

#include "runtime/core/plan/Plan.h"

#include "runtime/core/plan/Variants.h"
#include "support/Error.h"

#include <numeric>

using namespace ftc;

double ftc::countAttentionFlops(bool backward, int64_t queryWidth,
                                int64_t window,
                                std::span<const int32_t> positions) {
  int64_t pairs = 0;
  for (int64_t position : positions)
    pairs += window ? std::min(position + 1, window) : position + 1;
  // Two products forward, and five backward.
  return (backward ? 10 : 4) * double(pairs * queryWidth);
}

std::string Variable::shortName() const {
  return role == Role::Parameter || role == Role::Base
             ? name
             : name.substr(name.find('/') + 1);
}

/// The position of `word` among `choices`.
static size_t decodeWord(const Json &word,
                         std::initializer_list<std::string_view> choices) {
  const auto *found = std::ranges::find(choices, word.get<std::string>());
  if (found == choices.end())
    fail("the plan holds the unknown word {}", word.dump());
  return found - choices.begin();
}

static DType decodeDType(const std::string &name) {
  return parseDType(name).value();
}

static Variable decodeVariable(const Json &json) {
  Variable variable{
      json.at("name"),
      Role(decodeWord(json.at("role"),
                      {"parameter", "base", "gradient", "state", "copy",
                       "input", "output", "scratch", "setting", "metric"})),
      decodeDType(json.at("dtype")),
      json.at("shape").get<Shape>(),
      json.at("offset"),
      json.value("frozen", false)};
  variable.isBuffer = json.value("buffer", false);
  variable.channelsLast = json.value("channels_last", false);
  variable.shardElements = json.value("shard_elements", size_t(0));
  variable.isOnHost = json.value("host", false);
  variable.fetchedFrom = json.value("fetched_from", "");
  variable.sentTo = json.value("sent_to", "");
  if (json.contains("init")) {
    const Json &init = json.at("init");
    size_t kind =
        decodeWord(init.at("kind"), {"constant", "normal", "uniform"});
    variable.init = {Initializer::Kind(kind), init.at("value")};
  }
  return variable;
}

static Extent decodeExtent(const Json &json) {
  if (json.is_number())
    return {.limit = json};
  constexpr std::array counts = {&Counts::tokens, &Counts::rows,
                                 &Counts::examples, &Counts::keys};
  return {counts[decodeWord(json.at("count"),
                            {"tokens", "rows", "examples", "keys"})],
          json.at("start"), json.at("limit"), json.at("scale")};
}

static ProductLaunch decodeProduct(const Json &json) {
  return {decodeExtent(json.at("m")),
          decodeExtent(json.at("n")),
          decodeExtent(json.at("k")),
          json.at("a"),
          json.at("b"),
          json.at("c"),
          json.at("lda"),
          json.at("ldb"),
          json.at("ldc"),
          json.at("transpose_a"),
          json.at("transpose_b"),
          json.at("accumulate"),
          decodeDType(json.value("input", "f32")),
          decodeDType(json.value("output", "f32")),
          json.value("fallback", size_t(0))};
}

static ConvolutionLaunch decodeConvolution(const Json &json) {
  size_t part = decodeWord(json.at("computes"), {"input", "filter", "output"});
  return {{ConvolutionShape::Part(part), decodeDType(json.at("dtype")),
           json.at("accumulate"), json.at("input_size"), json.at("output_size"),
           json.at("kernel"), json.at("stride"), json.at("padding"),
           json.at("dilation"), json.at("input_channels"),
           json.at("output_channels"), json.at("groups")},
          decodeExtent(json.at("examples")),
          json.at("buffers"),
          json.value("fallback", size_t(0))};
}

static CollectiveLaunch decodeCollective(const Json &json) {
  size_t kind = decodeWord(json.at("kind"),
                           {"all_gather", "reduce_scatter", "all_reduce",
                            "all_max", "broadcast", "unreduce", "await"});
  CollectiveLaunch launch{CollectiveLaunch::Kind(kind), json.at("number"),
                          json.value("last", false)};
  for (const Json &tensor : json.value("tensors", Json::array()))
    launch.tensors.push_back({tensor.at("whole"), tensor.at("shard"),
                              decodeDType(tensor.at("dtype")),
                              tensor.at("elements"),
                              tensor.at("shard_elements")});
  return launch;
}

static Launch decodeLaunch(const Json &json) {
  if (json.contains("collective"))
    return decodeCollective(json["collective"]);
  if (json.contains("product"))
    return decodeProduct(json["product"]);
  if (json.contains("convolution"))
    return decodeConvolution(json["convolution"]);
  if (json.contains("copy")) {
    const Json &copy = json["copy"];
    return CopyLaunch{copy.at("from"), copy.at("to"), copy.at("bytes")};
  }
  KernelLaunch launch{json.at("kernel"),
                      json.at("buffers").get<std::vector<size_t>>()};
  for (const Json &extent : json.at("extents"))
    launch.extents.push_back(decodeExtent(extent));
  return launch;
}

static KernelInfo decodeKernel(const Json &json) {
  KernelInfo kernel{json.at("name"),
                    json.at("location"),
                    json.value("items", int64_t(0)),
                    json.value("symbol", ""),
                    json.value("blocks", 0U),
                    json.value("threads", 0U),
                    json.value("shared_bytes", 0U)};
  kernel.bufferBytes = json.value("buffer_bytes", std::vector<size_t>());
  if (json.contains("attention")) {
    const Json &call = json["attention"];
    kernel.attention = {call.at("backward"),
                        decodeDType(call.at("dtype")),
                        call.at("heads"),
                        call.at("kv_heads"),
                        call.at("head"),
                        call.at("scale"),
                        call.at("window"),
                        call.at("dropout"),
                        call.value("placed", false)};
  }
  return kernel;
}

Plan::Plan(const Json &document)
    : target(document.value("target", "cpu")),
      arenaBytes(document.at("arena_bytes")),
      workspaceBytes(document.value("workspace_bytes", size_t(0))),
      hostArenaBytes(document.value("host_arena_bytes", size_t(0))),
      ranks(document.value("ranks", 1)),
      cpuFeatures(document.value("cpu_features", std::vector<std::string>())),
      cudaVersion(document.value("cuda_version", 0)),
      sourceHash(document.value("source_hash", "")),
      recompute(document.at("recompute")), optimized(document.at("optimized")) {
  const Json &most = document.at("bounds");
  bounds = {most.at("tokens"), most.at("rows"), most.at("examples"),
            most.value("keys", int64_t(0))};
  for (const Json &json : document.at("variables")) {
    Variable variable = decodeVariable(json);
    std::vector<Variable> &peers = variables[size_t(variable.role)];
    places[variable.name] = {variable.role, peers.size()};
    peers.push_back(std::move(variable));
  }
  origins = document.value("origins", Json());
  for (const Json &json : document.at("kernels"))
    kernels.push_back(decodeKernel(json));
  if (Json json = document.value("dense_kernels", Json()); !json.is_null())
    denseKernels = {json.at("pad_rows"), json.at("pad_statistics"),
                    json.at("pack_rows")};
  for (const Json &json : document.value("images", Json::array()))
    images.push_back(
        {decodeWord(json.at("kind"), {"cubin", "ptx"}) == 1, json.at("arch")});
  for (const auto &[name, launches] : document.at("functions").items())
    std::ranges::transform(launches, std::back_inserter(functions[name]),
                           decodeLaunch);
  if (ranks > 1)
    addVariants(*this);
}

const Variable *Plan::find(std::string_view name) const {
  auto found = places.find(name);
  if (found == places.end())
    return nullptr;
  auto [role, index] = found->second;
  return &withRole(role)[index];
}

const std::vector<Variable> &Plan::withRole(Role role) const {
  return variables[size_t(role)];
}

const std::vector<Launch> &Plan::getFunction(std::string_view name) const {
  auto found = functions.find(name);
  if (found == functions.end())
    fail("the plan has no function '{}'", name);
  return found->second;
}
