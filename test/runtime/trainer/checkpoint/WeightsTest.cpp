//===- WeightsTest.cpp - Safetensors, and loading a model -----------------===//

#include "runtime/trainer/checkpoint/Weights.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "test/runtime/TestDevice.h"

#include <numeric>

using namespace ftc;

namespace {
class Weights : public FolderTest {
protected:
  Weights() {
    builder.add("base.embed", "parameter", {2});
    builder.add("base.norm", "parameter", {1});
  }

  void writeRaw(std::string_view header, size_t dataBytes) const {
    uint64_t length = header.size();
    writeFile(folder / "model.safetensors",
              std::string(reinterpret_cast<char *>(&length), sizeof(length)) +
                  std::string(header) + std::string(dataBytes, '\0'));
  }

  void writeVectors(const std::map<std::string, std::vector<float>> &vectors,
                    const char *file = "model.safetensors") const {
    std::vector<TensorDescription> tensors;
    for (const auto &[name, values] : vectors)
      tensors.push_back({name, DType::F32, {int64_t(values.size())}});
    SafetensorsWriter writer(folder / file, tensors);
    for (const auto &[name, values] : vectors)
      writer.write(values.data(), values.size() * sizeof(float));
    writer.finish();
  }

  /// Returns the embedding.
  std::vector<double> load() const {
    TestDevice test(builder);
    loadVariables(*test.device, Role::Parameter,
                  findWeightFiles(ModelSource(folder)),
                  {{"base.*.mask"}, {{"head", "base.embed"}}});
    return test.get("base.embed");
  }

  testing::AssertionResult isRefused(std::string_view part) const {
    return throwsWith(part, [&] { load(); });
  }

  PlanBuilder builder;
  const std::vector<double> embedding = {1, 2};
};
} // namespace

TEST_F(Weights, RefusesBadHeaders) {
  const std::pair<const char *, const char *> cases[] = {
      {R"({"a":{"dtype":"F32","shape":[3],"data_offsets":[0,12]}})",
       "cut short"},
      {R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[8,4]}})", "outside"},
      {R"({"a":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}})",
       "wrong for"},
      {R"({"a":{"dtype":"F32","shape":[-1],"data_offsets":[0,8]}})",
       "malformed"},
      {R"({"a":{"dtype":"F32","shape":[4611686018427387906],
           "data_offsets":[0,8]}})",
       "wrong for"},
      {R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},
           "b":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}})",
       "overlap"},
      {R"({"a":7})", "malformed"},
      {R"({"a":)", "model.safetensors:1"},
      {"[]", "not a safetensors file"},
      {R"({"base.embed":{"dtype":"I8","shape":[2],"data_offsets":[0,2]}})",
       "base.embed is I8"}};
  for (auto [header, message] : cases) {
    writeRaw(header, 8);
    EXPECT_TRUE(isRefused(message)) << header;
  }
  writeFile(folder / "model.safetensors", "");
  EXPECT_TRUE(isRefused("not a safetensors file"));
  writeFile(folder / "model.safetensors", "version https://git-lfs");
  EXPECT_TRUE(isRefused("git lfs pull"));
}

TEST_F(Weights, ListsEveryKindOfMismatch) {
  writeVectors({{"base.embed", {1, 2, 3}}, {"extra", {1}}});
  EXPECT_TRUE(isRefused("missing: base.norm"));
  EXPECT_TRUE(isRefused("wrong shape: base.embed is [3], not [2]"));
  EXPECT_TRUE(isRefused("unexpected: extra"));
}

TEST_F(Weights, NeedsNoBasePrefix) {
  writeVectors({{"embed", {1, 2}}, {"norm", {3}}, {"layer.mask", {0}}});
  EXPECT_EQ(load(), embedding);
}

TEST_F(Weights, TakesATiedTensorOnlyIfItAgrees) {
  writeVectors({{"head", {1, 2}}, {"base.norm", {3}}});
  EXPECT_EQ(load(), embedding);
  writeVectors({{"head", {1, 2}}, {"base.embed", {1, 2}}, {"base.norm", {3}}});
  EXPECT_EQ(load(), embedding);
  writeVectors({{"head", {1, 9}}, {"base.embed", {1, 2}}, {"base.norm", {3}}});
  EXPECT_TRUE(isRefused("their values differ"));
}

TEST_F(Weights, ReadsOnlyShardsInsideTheFolder) {
  writeVectors({{"base.embed", {1, 2}}}, "a");
  writeVectors({{"base.norm", {3}}}, "b");
  EXPECT_TRUE(isRefused(".bin files are not read"));
  auto writeIndex = [&](const std::string &shard) {
    Json index = {{"weight_map", {{"base.embed", "a"}, {"base.norm", shard}}}};
    writeFile(folder / "model.safetensors.index.json", index.dump());
  };
  writeIndex("b");
  EXPECT_EQ(load(), embedding);
  writeIndex(folder / "b");
  EXPECT_TRUE(isRefused("not a file inside"));
  writeIndex(".." / folder.filename() / "b");
  EXPECT_TRUE(isRefused("not a file inside"));
}

TEST_F(Weights, SurviveSavingInSeveralPieces) {
  builder.add("base.large", "parameter", {601, 1001});
  TestDevice saved(builder), loaded(builder);
  initializeParameters(*saved.device, 1);
  std::array file = {folder / "model.safetensors"};
  std::string hash = saveVariables(*saved.device, Role::Parameter, file[0]);
  EXPECT_EQ(hash, hashFile(file[0]));
  loadVariables(*loaded.device, Role::Parameter, file);
  EXPECT_TRUE(loaded.get("base.large") == saved.get("base.large"));
}

TEST_F(Weights, AreNotSavedAsInfinities) {
  TestDevice test(builder);
  test.set("base.norm", {1e5});
  EXPECT_TRUE(throwsWith<std::runtime_error>("'base.norm' is not finite", [&] {
    saveVariables(*test.device, Role::Parameter, folder / "x", DType::F16);
  }));
}

TEST(Initializer, DependsOnSeedAndNameAndHasItsMoments) {
  constexpr int count = 100000;
  PlanBuilder builder;
  for (const char *kind : {"normal", "uniform", "constant"})
    builder.add(kind, "parameter", {count}, "f32",
                {parseWord<Initializer::Kind>(kind), 3});
  builder.add("other", "parameter", {count}, "f32",
              {Initializer::Kind::Normal, 3});
  TestDevice test(builder);
  initializeParameters(*test.device, 0);
  for (auto [name, square] :
       {std::pair("normal", 9), std::pair("uniform", 3)}) {
    std::vector<double> x = test.get(name);
    EXPECT_NEAR(std::reduce(x.begin(), x.end()) / count, 0, 0.04);
    EXPECT_NEAR(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count,
                square, 0.02 * square);
  }
  EXPECT_EQ(test.get("constant").back(), 3);

  double first = test.get("normal")[0];
  EXPECT_NE(test.get("other")[0], first);
  initializeParameters(*test.device, 1);
  EXPECT_NE(test.get("normal")[0], first);
  initializeParameters(*test.device, 0);
  EXPECT_EQ(test.get("normal")[0], first);
}
