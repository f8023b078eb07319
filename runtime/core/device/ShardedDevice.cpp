//===- ShardedDevice.cpp - All ranks' devices, seen as one ----------------===//

#include "runtime/core/device/ShardedDevice.h"

#include "runtime/core/device/DeviceWrapper.h"
#include "runtime/core/distributed/Ranks.h"

using namespace ftc;

namespace {
/// What the first rank asks of the others, as the bytes that it sends.
struct ShardRequest {
  bool isEnd = false;
  Role role = Role::Parameter;
  size_t index = 0;
  Stretch elements;
  DType type = DType::F32;
};

class ShardedDevice final : public DeviceWrapper {
public:
  explicit ShardedDevice(std::unique_ptr<Device> own)
      : DeviceWrapper(std::move(own)),
        description(ranks.follow([&] { return inner->describe(); })) {}

  std::string describe() const override {
    return fmt::format("{} ranks, the first on {}", ranks.count, description);
  }

  bool holds(const Variable &variable, Stretch elements) const override {
    return elements.within(getPart(variable, ranks.index)).count > 0;
  }

  void upload(const Variable &variable, size_t first, size_t count, DType type,
              const void *values) override;
  void download(const Variable &variable, size_t first, size_t count,
                DType type, void *values) const override;
  void onFirstRank(const std::function<void()> &action) const override;
  void run(std::string_view function, const Counts &counts) override;

private:
  static Stretch getPart(const Variable &variable, int rank) {
    return variable.shardElements
               ? findShard(variable.elements(), variable.shardElements, rank)
               : Stretch{0, variable.elements()};
  }
  static void share(ShardRequest &request) {
    mpi::broadcast(std::as_writable_bytes(std::span(&request, 1)), 0);
  }
  void collect(const Variable &variable, Stretch wanted, DType type,
               std::byte *values) const;
  void serve() const;

  const Ranks &ranks = Ranks::get();
  const std::string description;
  /// Within `onFirstRank`.
  mutable bool isLent = false;
};
} // namespace

void ShardedDevice::upload(const Variable &variable, size_t first, size_t count,
                           DType type, const void *values) {
  if (!variable.shardElements)
    return inner->upload(variable, first, count, type, values);
  Stretch own = getPart(variable, ranks.index);
  if (Stretch part = own.within({first, count}); part.count > 0)
    inner->upload(variable, part.first - own.first, part.count, type,
                  static_cast<const std::byte *>(values) +
                      (part.first - first) * getByteWidth(type));
}

/// Each rank sends its part: to the first while lent, and otherwise to all.
void ShardedDevice::collect(const Variable &variable, Stretch wanted,
                            DType type, std::byte *values) const {
  size_t width = getByteWidth(type);
  for (int owner = 0; owner < ranks.count; ++owner) {
    Stretch held = getPart(variable, owner), part = held.within(wanted);
    if (part.count == 0)
      continue;
    std::span bytes(values + (part.first - wanted.first) * width,
                    part.count * width);
    if (owner == ranks.index)
      inner->download(variable, part.first - held.first, part.count, type,
                      bytes.data());
    if (!isLent)
      mpi::broadcast(bytes, owner);
    else if (owner != 0 && owner == ranks.index)
      mpi::exchange(bytes, 0, {}, mpi::nobody);
    else if (owner != 0 && ranks.isFirst())
      mpi::exchange({}, mpi::nobody, bytes, owner);
  }
}

void ShardedDevice::download(const Variable &variable, size_t first,
                             size_t count, DType type, void *values) const {
  if (!variable.shardElements)
    return inner->download(variable, first, count, type, values);
  // This bounds what a rank needs in order to serve.
  constexpr size_t mostElements = 1 << 20;
  size_t index = plan.find(variable.name) - plan.withRole(variable.role).data();
  for (size_t done = 0; done < count; done += mostElements) {
    ShardRequest request{false,
                         variable.role,
                         index,
                         {first + done, std::min(mostElements, count - done)},
                         type};
    if (isLent)
      share(request);
    collect(variable, request.elements, type,
            static_cast<std::byte *>(values) + done * getByteWidth(type));
  }
}

void ShardedDevice::serve() const {
  std::vector<std::byte> values;
  ShardRequest request;
  for (share(request); !request.isEnd; share(request)) {
    values.resize(request.elements.count * getByteWidth(request.type));
    collect(plan.withRole(request.role)[request.index], request.elements,
            request.type, values.data());
  }
}

void ShardedDevice::onFirstRank(const std::function<void()> &action) const {
  if (isLent)
    return action();
  // The action may change files that the others are still reading.
  ranks.meet();
  isLent = true;
  if (ranks.isFirst()) {
    action();
    ShardRequest end{.isEnd = true};
    share(end);
  } else {
    serve();
  }
  isLent = false;
}

void ShardedDevice::run(std::string_view function, const Counts &counts) {
  if (function == "measure") {
    inner->run("combine");
    inner->setInput("step/rank", double(ranks.index));
  }
  inner->run(function, counts);
  if ((function == "update" || function == "prepare") &&
      plan.functions.contains("gather"))
    inner->run("gather");
}

std::unique_ptr<Device> ftc::shardDevice(std::unique_ptr<Device> own) {
  return std::make_unique<ShardedDevice>(std::move(own));
}
