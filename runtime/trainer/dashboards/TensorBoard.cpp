//===- TensorBoard.cpp - Event files --------------------------------------===//

#include "runtime/trainer/dashboards/TensorBoard.h"

#include "runtime/trainer/dashboards/EventReader.h"
#include "runtime/trainer/logging/MetricsLog.h"
#include "support/Files.h"

#include <array>
#include <unistd.h>

using namespace ftc;

namespace fs = std::filesystem;

constexpr const char *eventFolderName = "tensorboard";
constexpr std::string_view eventFilePrefix = "events.out.tfevents.",
                           eventFileSuffix = ".ftc";

template <typename Number>
static std::string toLittleEndian(Number number) {
  return {reinterpret_cast<const char *>(&number), sizeof(number)};
}

namespace {
/// A protocol buffer being written. The few fields in use never change, and
/// libprotobuf would be a dependency of every trainer.
struct ProtoMessage {
  enum WireType { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

  ProtoMessage &addInteger(int field, uint64_t value) {
    putVarint(field << 3 | Varint);
    putVarint(value);
    return *this;
  }
  template <std::floating_point Number>
  ProtoMessage &addReal(int field, Number value) {
    putVarint(field << 3 | (sizeof(Number) == 8 ? Fixed64 : Fixed32));
    bytes += toLittleEndian(value);
    return *this;
  }
  ProtoMessage &addBytes(int field, std::string_view value) {
    putVarint(field << 3 | Delimited);
    putVarint(value.size());
    bytes += value;
    return *this;
  }
  void putVarint(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      bytes += char(value | 0x80);
    bytes += char(value);
  }

  std::string bytes;
};

// The numbers of fields in TensorBoard's event.proto and summary.proto.
enum EventField {
  EventWallTime = 1,
  EventStep = 2,
  EventFileVersion = 3,
  EventSummary = 5,
  EventSessionLog = 7
};
enum SummaryField { SummaryValue = 1 };
enum ValueField { ValueTag = 1, ValueNumber = 2, ValueImage = 4 };
enum ImageField { ImageHeight = 1, ImageWidth, ImageChannels, ImageBytes };

class TensorBoard final : public Dashboard {
public:
  explicit TensorBoard(const RunFacts &facts) : facts(facts) {}

  void update(RunState state) override;
  std::string explain(std::string_view problem, bool) const override {
    return fmt::format("log.tensorboard: {}", problem);
  }

private:
  struct Progress {
    OutputFile file;
    EventReader events;
  };

  std::unique_ptr<Progress> begin() const;
  std::string encodeSummary(const RunEvent &event) const;

  const RunFacts &facts;
  std::unique_ptr<Progress> progress;
};
} // namespace

/// CRC-32C, rotated and offset as the record format asks.
static uint32_t getMaskedCrc(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit)
        crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
      remainders[byte] = crc;
    }
    return remainders;
  }();
  uint32_t crc = ~0U;
  for (char byte : bytes)
    crc = crc >> 8 ^ table[uint8_t(crc ^ uint8_t(byte))];
  return std::rotr(~crc, 15) + 0xa282ead8;
}

static std::string encodeEventRecord(double timestamp, int64_t step,
                                     EventField field,
                                     std::string_view contents) {
  ProtoMessage event;
  event.addReal(EventWallTime, timestamp)
      .addInteger(EventStep, step)
      .addBytes(field, contents);
  std::string length = toLittleEndian<uint64_t>(event.bytes.size());
  return length + toLittleEndian(getMaskedCrc(length)) + event.bytes +
         toLittleEndian(getMaskedCrc(event.bytes));
}

static std::string encodeImageField(std::string_view png) {
  constexpr size_t widthOffset = 16, heightOffset = 20;
  auto readSide = [&](size_t offset) {
    uint32_t side = 0;
    for (char byte : png.substr(std::min(offset, png.size()), 4))
      side = side << 8 | uint8_t(byte);
    return side;
  };
  return ProtoMessage()
      .addInteger(ImageHeight, readSide(heightOffset))
      .addInteger(ImageWidth, readSide(widthOffset))
      .addInteger(ImageChannels, 3)
      .addBytes(ImageBytes, png)
      .bytes;
}

std::string TensorBoard::encodeSummary(const RunEvent &event) const {
  ProtoMessage summary;
  for (const Scalar &scalar : event.scalars)
    summary.addBytes(SummaryValue,
                     ProtoMessage()
                         .addBytes(ValueTag, scalar.name)
                         .addReal(ValueNumber, float(scalar.value))
                         .bytes);
  if (event.kind != "eval")
    return summary.bytes;
  if (fs::path picture = facts.getEvaluationPath(event.step, "png");
      fs::exists(picture))
    summary.addBytes(
        SummaryValue,
        ProtoMessage()
            .addBytes(ValueTag, "eval/masks")
            .addBytes(ValueImage, encodeImageField(readBytes(picture)))
            .bytes);
  return summary.bytes;
}

std::unique_ptr<TensorBoard::Progress> TensorBoard::begin() const {
  createFolders(facts.folder / eventFolderName);
  emptyEventFiles(facts.folder);
  // Readers take files in the order of their names, and some want this host's.
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  double now = getTimestamp();
  std::string name = fmt::format("{}{}.{}.{}{}", eventFilePrefix, int64_t(now),
                                 host.data(), getpid(), eventFileSuffix);
  std::unique_ptr<Progress> fresh(
      new Progress{OutputFile(facts.folder / eventFolderName / name),
                   EventReader(facts.folder)});
  // The start of a session makes a reader forget what it has from step 0 on.
  constexpr int statusField = 1, sessionStart = 1;
  fresh->file.write(
      encodeEventRecord(now, 0, EventFileVersion, "brain.Event:2") +
      encodeEventRecord(
          now, 0, EventSessionLog,
          ProtoMessage().addInteger(statusField, sessionStart).bytes));
  return fresh;
}

void TensorBoard::update(RunState) {
  // A failed write may leave half a record, so the next try starts a new file.
  std::unique_ptr<Progress> held = progress ? std::move(progress) : begin();
  while (std::optional<RunEvent> event = held->events.next())
    held->file.write(encodeEventRecord(event->timestamp, event->step,
                                       EventSummary, encodeSummary(*event)));
  progress = std::move(held);
}

std::unique_ptr<Dashboard> ftc::createTensorBoard(const RunFacts &facts) {
  return std::make_unique<TensorBoard>(facts);
}

// TensorBoard's Python loader never moves on from a file that has vanished.
void ftc::emptyEventFiles(const fs::path &runFolder) {
  std::error_code ignored;
  fs::directory_iterator files(runFolder / eventFolderName, ignored);
  for (const fs::path &file : std::vector<fs::path>(files, {}))
    if (std::string name = file.filename();
        name.starts_with(eventFilePrefix) && name.ends_with(eventFileSuffix))
      writeFile(file, "");
}
