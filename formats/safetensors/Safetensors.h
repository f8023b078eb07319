//===- Safetensors.h - Reading and writing safetensors --------------------===//

#ifndef FTC_FORMATS_SAFETENSORS_SAFETENSORS_H
#define FTC_FORMATS_SAFETENSORS_SAFETENSORS_H

#include "support/DType.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "support/Json.h"
#include "support/Shape.h"

#include <span>

namespace ftc {

/// A tensor in a mapped file.
struct StoredTensor {
  std::string name;
  /// As the file spells it, since it may hold types that nothing here reads.
  std::string dtype;
  Shape shape;
  std::string_view bytes;
  std::shared_ptr<const MappedFile> file;

  /// Empty unless it is f64, f32, bf16 or f16.
  std::optional<DType> getFloatType() const;

  /// Converts `count` floats, from element `first` on, and lets their pages go.
  void read(size_t first, size_t count, DType type, void *values) const;
};

/// Whether two float tensors hold the same values, whatever their types.
bool haveSameValues(const StoredTensor &first, const StoredTensor &second);

/// Refuses a file whose header doesn't describe its contents.
std::vector<StoredTensor> readSafetensors(const std::filesystem::path &path);

struct TensorDescription {
  std::string name;
  DType dtype;
  Shape shape;
};

/// Writes the header at once, and the tensors' bytes as they are given.
class SafetensorsWriter {
public:
  SafetensorsWriter(const std::filesystem::path &path,
                    std::span<const TensorDescription> tensors);

  void write(const void *data, size_t size);

  /// Syncs and closes the file, and returns its hash.
  std::string finish();

private:
  OutputFile file;
  Hasher hasher;
  size_t remaining = 0;
};

} // namespace ftc

#endif // FTC_FORMATS_SAFETENSORS_SAFETENSORS_H
