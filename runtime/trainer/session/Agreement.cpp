//===- Agreement.cpp - Checks that ranks run the same job -----------------===//

#include "runtime/trainer/session/Agreement.h"

#include "runtime/core/distributed/Ranks.h"
#include "support/Error.h"
#include "support/Hash.h"

#include <fstream>

using namespace ftc;

/// Calls `refuse(rank, key, theirs, ours)` for an entry of `values` that some
/// rank has otherwise than the first.
template <typename Refuse>
static void compareRanks(const Json &values, Refuse refuse) {
  std::vector<Json> all = Ranks::get().gather(values);
  for (size_t rank = 1; rank < all.size(); ++rank)
    for (const auto &[key, ours] : all[0].items())
      if (Json::to_cbor(all[rank][key]) != Json::to_cbor(ours))
        refuse(rank, key, all[rank][key], ours);
}

void ftc::requireSameTrainer(std::string_view plan) {
  compareRanks({{"plan", hashBytes(plan)}}, [](size_t rank, auto &&...) {
    refuse("rank {} runs another trainer than rank 0; copy the same one to "
           "every machine",
           rank);
  });
}

void ftc::requireSameCommand(const Json &choices) {
  compareRanks(choices, [](size_t rank, const std::string &key, auto &&...) {
    refuse("{} differs between rank 0 and rank {}; give every rank the same "
           "command line",
           key, rank);
  });
}

void ftc::requireSameSettings(const Settings &settings) {
  compareRanks(settings.resolved(), [](size_t rank, const std::string &key,
                                       const Json &theirs, const Json &ours) {
    refuse("{} is {} on rank 0, but {} on rank {}; if an environment variable "
           "sets it, pass that on with mpirun -x NAME",
           key, ours.dump(), theirs.dump(), rank);
  });
}

void ftc::requireSameInputs(const Json &inputs) {
  compareRanks(inputs, [](size_t rank, const std::string &key, auto &&...) {
    refuse("the files of {} differ between rank 0 and rank {}; give every "
           "machine the same ones",
           key, rank);
  });
}

/// A hash, or null if the file can't be read.
static Json sampleFile(const std::filesystem::path &path) {
  constexpr uintmax_t pieces = 64;
  std::array<char, 4096> piece{};
  std::error_code error;
  uintmax_t size = std::filesystem::file_size(path, error);
  std::ifstream file(path, std::ios::binary);
  if (error || !file)
    return nullptr;
  Hasher hasher;
  hasher.update(std::to_string(size));
  uintmax_t stride = std::max<uintmax_t>(size / pieces, piece.size());
  for (uintmax_t start = 0; start < size; start += stride) {
    file.seekg(std::streamoff(start)).read(piece.data(), piece.size());
    hasher.update(piece.data(), file.gcount());
  }
  return hasher.hex();
}

void ftc::requireSameWeights(std::span<const std::filesystem::path> files) {
  if (Ranks::get().count == 1)
    return;
  // By name alone, since each machine has its own cache of the hub.
  Json samples = Json::object();
  for (const std::filesystem::path &file : files)
    samples[file.filename().string()] = sampleFile(file);
  compareRanks(samples, [&](size_t rank, const std::string &name,
                            const Json &theirs, const Json &) {
    refuse("rank {} {} {}; every rank must see the same file there, and "
           "nothing may change it meanwhile",
           rank, theirs.is_null() ? "cannot read" : "sees another",
           (files[0].parent_path() / name).string());
  });
}
