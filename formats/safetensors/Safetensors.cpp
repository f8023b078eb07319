//===- Safetensors.cpp - Reading and writing safetensors ------------------===//
//
// A file is a little-endian 64-bit length, that much JSON, and the tensors.
//
//===----------------------------------------------------------------------===//

#include "formats/safetensors/Safetensors.h"

#include "support/Error.h"

#include <cassert>
#include <cstring>

using namespace ftc;

std::optional<DType> StoredTensor::getFloatType() const {
  std::optional<DType> type = parseDType(dtype);
  return type == DType::I32 ? std::nullopt : type;
}

void StoredTensor::read(size_t first, size_t count, DType type,
                        void *values) const {
  DType stored = getFloatType().value();
  size_t width = getByteWidth(stored);
  std::string_view piece = bytes.substr(first * width, count * width);
  convertFloats(stored, piece.data(), type, values, count);
  if (file)
    file->release(piece);
}

bool ftc::haveSameValues(const StoredTensor &first,
                         const StoredTensor &second) {
  constexpr size_t most = 1 << 18;
  size_t elements = countElements(first.shape);
  bool same = first.shape == second.shape;
  for (size_t done = 0; same && done < elements; done += most) {
    std::vector<double> ours(std::min(most, elements - done)), theirs(ours);
    first.read(done, ours.size(), DType::F64, ours.data());
    second.read(done, theirs.size(), DType::F64, theirs.data());
    same = ours == theirs;
  }
  return same;
}

static bool isListOfSizes(const SortedJson &entry, const char *key) {
  return entry.contains(key) && entry[key].is_array() &&
         std::ranges::all_of(entry[key], [](const SortedJson &size) {
           return size.is_number_unsigned() && size.get<int64_t>() >= 0;
         });
}

static bool hasRightSize(const StoredTensor &tensor) {
  std::optional<DType> type = parseDType(tensor.dtype);
  if (!type)
    return true;
  size_t bytes = getByteWidth(*type);
  for (int64_t size : tensor.shape)
    if (__builtin_mul_overflow(bytes, size, &bytes))
      return false;
  return bytes == tensor.bytes.size();
}

static StoredTensor decodeTensor(const std::string &origin,
                                 const std::string &name,
                                 const SortedJson &entry,
                                 std::string_view data) {
  if (!isListOfSizes(entry, "shape") || !isListOfSizes(entry, "data_offsets") ||
      entry["data_offsets"].size() != 2 || !entry.contains("dtype") ||
      !entry["dtype"].is_string())
    refuse("{}: the header's entry for '{}' is malformed", origin, name);
  size_t begin = entry["data_offsets"][0], end = entry["data_offsets"][1];
  if (begin > end || end > data.size())
    refuse("{}: tensor '{}' lies outside the file, which may be cut short; "
           "copy or download it again",
           origin, name);
  StoredTensor tensor{name, entry["dtype"], entry["shape"].get<Shape>(),
                      data.substr(begin, end - begin)};
  if (!hasRightSize(tensor))
    refuse("{}: tensor '{}' has {} bytes, which is wrong for {} {}", origin,
           name, end - begin, tensor.dtype, formatShape(tensor.shape));
  return tensor;
}

/// Sorts the tensors into file order, and refuses any that share bytes.
static void checkDisjoint(const std::string &origin,
                          std::vector<StoredTensor> &tensors) {
  std::ranges::sort(tensors, {}, [](const StoredTensor &tensor) {
    return std::pair(tensor.bytes.data(), tensor.bytes.size());
  });
  for (size_t i = 1; i < tensors.size(); ++i)
    if (tensors[i].bytes.begin() < tensors[i - 1].bytes.end())
      refuse("{}: tensors '{}' and '{}' overlap", origin, tensors[i - 1].name,
             tensors[i].name);
}

std::vector<StoredTensor>
ftc::readSafetensors(const std::filesystem::path &path) {
  auto file = std::make_shared<const MappedFile>(path);
  std::string origin = path.string();
  std::string_view rest = file->bytes();
  if (rest.starts_with("version https://git-lfs"))
    refuse("{} is a Git LFS pointer, not the weights; run `git lfs pull`",
           origin);
  uint64_t length = 0;
  if (rest.size() >= sizeof(length)) {
    std::memcpy(&length, rest.data(), sizeof(length));
    rest.remove_prefix(sizeof(length));
  }
  if (length == 0 || length > rest.size() || rest.front() != '{')
    refuse("{} is not a safetensors file, or is cut short; copy or download it "
           "again",
           origin);

  auto header = parseJson<SortedJson>(rest.substr(0, length), origin);
  header.erase("__metadata__");
  std::vector<StoredTensor> tensors;
  for (const auto &[name, entry] : header.items()) {
    tensors.push_back(decodeTensor(origin, name, entry, rest.substr(length)));
    tensors.back().file = file;
  }
  checkDisjoint(origin, tensors);
  return tensors;
}

SafetensorsWriter::SafetensorsWriter(const std::filesystem::path &path,
                                     std::span<const TensorDescription> tensors)
    : file(path) {
  SortedJson header;
  header["__metadata__"]["format"] = "pt";
  for (const TensorDescription &tensor : tensors) {
    size_t begin = remaining;
    remaining += countElements(tensor.shape) * getByteWidth(tensor.dtype);
    header[tensor.name] = {{"dtype", getSafetensorsName(tensor.dtype)},
                           {"shape", tensor.shape},
                           {"data_offsets", {begin, remaining}}};
  }
  // Spaces align the tensors for readers that map them.
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  uint64_t length = text.size();
  remaining += sizeof(length) + length;
  write(&length, sizeof(length));
  write(text.data(), length);
}

void SafetensorsWriter::write(const void *data, size_t size) {
  file.write(data, size);
  hasher.update(data, size);
  remaining -= size;
}

std::string SafetensorsWriter::finish() {
  assert(remaining == 0 && "the bytes don't match the header");
  file.close();
  return hasher.hex();
}
