//===- Plugin.cpp - Parquet rows as JSON, through Arrow -------------------===//

#include "formats/tables/parquet/Plugin.h"

#include "formats/tables/JsonText.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/utf8.h>
#include <arrow/visit_array_inline.h>
#include <cmath>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <utility>

using namespace ftc;

namespace {

struct RowTooLong {};

/// Appends one value of an array to `json`.
struct ValueWriter {
  std::string &json;
  size_t mostBytes;
  bool parsesJson;
  int64_t index;

  ValueWriter at(int64_t other) const {
    return {json, mostBytes, parsesJson, other};
  }

  /// A dictionary's entry may be repeated any number of times in one row.
  void requireRoom(size_t bytes) const {
    if (json.size() + bytes > mostBytes)
      throw RowTooLong();
  }

  void write(const arrow::Array &array) {
    requireRoom(1);
    if (array.IsNull(index))
      json += "null";
    else
      PARQUET_THROW_NOT_OK(arrow::VisitArrayInline(array, this));
  }

  template <typename Array>
  arrow::Status Visit(const Array &array) { // NOLINT: Arrow's name.
    using Type = typename Array::TypeClass;
    if constexpr (std::is_same_v<Type, arrow::BooleanType> ||
                  arrow::is_integer_type<Type>::value)
      json += fmt::format("{}", array.Value(index));
    else if constexpr (std::is_same_v<Type, arrow::FloatType> ||
                       std::is_same_v<Type, arrow::DoubleType>)
      writeReal(array.Value(index));
    else if constexpr (arrow::is_base_binary_type<Type>::value ||
                       arrow::is_binary_view_like_type<Type>::value)
      writeBytes(array.GetView(index), Type::is_utf8);
    else if constexpr (std::is_same_v<Type, arrow::MapType>)
      writeMap(array);
    else if constexpr (requires { array.value_slice(index); })
      writeList(*array.value_slice(index));
    else if constexpr (std::is_same_v<Type, arrow::StructType>)
      writeStruct(array);
    else if constexpr (std::is_same_v<Type, arrow::DictionaryType>)
      at(array.GetValueIndex(index)).write(*array.dictionary());
    else if constexpr (std::is_same_v<Type, arrow::ExtensionType>)
      writeExtension(array);
    else
      writeAsText(array);
    return arrow::Status::OK();
  }

  /// `datasets` stores as JSON whatever has no one type, such as messages.
  void writeExtension(const arrow::ExtensionArray &array) {
    if (!parsesJson || array.extension_type()->extension_name() != "arrow.json")
      return write(*array.storage());
    std::string text = getText(*array.storage(), index);
    requireRoom(text.size());
    json += text;
  }

  /// As in Python, a whole number keeps its `.0`, which a template may print.
  template <typename Real>
  void writeReal(Real value) {
    std::string text = std::isfinite(value) ? fmt::format("{}", value) : "null";
    json += text.find_first_of(".en") == text.npos ? text + ".0" : text;
  }

  /// Old writers don't mark text as such. Other bytes are pictures or the like.
  void writeBytes(std::string_view bytes, bool isText) {
    if (!isText && !arrow::util::ValidateUTF8(bytes)) {
      json += "null";
      return;
    }
    requireRoom(bytes.size());
    appendJsonString(json, bytes);
  }

  void writeAsText(const arrow::Array &array) {
    writeBytes(getText(array, index), /*isText=*/true);
  }

  static std::string getText(const arrow::Array &array, int64_t index) {
    PARQUET_ASSIGN_OR_THROW(auto scalar, array.GetScalar(index));
    return scalar->ToString();
  }

  void writeList(const arrow::Array &items) {
    json += '[';
    for (int64_t item = 0; item < items.length(); ++item) {
      appendJsonComma(json);
      at(item).write(items);
    }
    json += ']';
  }

  void writeMap(const arrow::MapArray &map) {
    json += '{';
    for (int64_t item = map.value_offset(index);
         item < map.value_offset(index + 1); ++item) {
      std::string key = getText(*map.keys(), item);
      requireRoom(key.size());
      appendJsonKey(json, key);
      at(item).write(*map.items());
    }
    json += '}';
  }

  /// A struct has the members of all of its column's objects, so a null one is
  /// one that this object never had.
  void writeStruct(const arrow::StructArray &object) {
    json += '{';
    for (int member = 0; member < object.num_fields(); ++member) {
      if (object.field(member)->IsNull(index))
        continue;
      appendJsonKey(json, object.struct_type()->field(member)->name());
      write(*object.field(member));
    }
    json += '}';
  }
};

/// Remembers a denial, which Arrow passes on as one error among many.
class BoundedPool final : public arrow::CappedMemoryPool {
public:
  explicit BoundedPool(size_t bytes)
      : CappedMemoryPool(arrow::system_memory_pool(), int64_t(bytes)) {}

  arrow::Status Allocate(int64_t size, int64_t alignment,
                         uint8_t **memory) override {
    return note(CappedMemoryPool::Allocate(size, alignment, memory));
  }
  arrow::Status Reallocate(int64_t oldSize, int64_t newSize, int64_t alignment,
                           uint8_t **memory) override {
    return note(
        CappedMemoryPool::Reallocate(oldSize, newSize, alignment, memory));
  }

  bool hasDenied = false;

private:
  arrow::Status note(arrow::Status status) {
    hasDenied |= !status.ok();
    return status;
  }
};

/// Decodes a few rows at a time, however large a row group is.
class ArrowParquetFile final : public ParquetFile {
public:
  ArrowParquetFile(std::string_view bytes, Limits limits, bool parsesJson)
      : bytes(bytes), mostRowBytes(limits.rowBytes), parsesJson(parsesJson),
        pool(limits.memoryBytes) {}

  Outcome next(std::string &text) override;

private:
  void open();
  void beginGroup(int64_t rowsAtOnce);
  void readBatch();
  /// Makes `row` one of `batch`. False at the end of the file.
  bool findRow();
  void writeRow(std::string &json) const;

  std::string_view bytes;
  size_t mostRowBytes;
  bool parsesJson;
  BoundedPool pool;
  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;
  std::shared_ptr<arrow::RecordBatch> batch;
  int group = -1;
  /// The next row of the batch, and the rows of the group before that batch.
  int64_t row = 0, earlierRows = 0;
};

} // namespace

void ArrowParquetFile::open() {
  arrow::util::InitializeUTF8();
  parquet::ReaderProperties pages(&pool);
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties rows;
  rows.set_pre_buffer(false);
  rows.set_arrow_extensions_enabled(parsesJson);
  parquet::arrow::FileReaderBuilder builder;
  PARQUET_THROW_NOT_OK(builder.Open(std::make_shared<arrow::io::BufferReader>(
                                        std::make_shared<arrow::Buffer>(bytes)),
                                    pages));
  builder.memory_pool(&pool)->properties(rows);
  PARQUET_ASSIGN_OR_THROW(file, builder.Build());
}

void ArrowParquetFile::beginGroup(int64_t rowsAtOnce) {
  batches.reset();
  file->set_batch_size(rowsAtOnce);
  PARQUET_ASSIGN_OR_THROW(batches, file->GetRecordBatchReader({group}));
}

/// Rows that don't fit together may fit one by one, and for that their group is
/// read again.
void ArrowParquetFile::readBatch() {
  earlierRows += std::exchange(row, 0);
  batch.reset();
  arrow::Status status = batches->ReadNext(&batch);
  if (!status.ok() && std::exchange(pool.hasDenied, false)) {
    beginGroup(/*rowsAtOnce=*/1);
    for (int64_t done = 0; done < earlierRows; ++done)
      PARQUET_THROW_NOT_OK(batches->Next().status());
    status = batches->ReadNext(&batch);
  }
  PARQUET_THROW_NOT_OK(status);
}

bool ArrowParquetFile::findRow() {
  constexpr int64_t usualRowsAtOnce = 256;
  while (!batch || row == batch->num_rows()) {
    if (!batch) {
      if (group + 1 == file->num_row_groups())
        return false;
      ++group;
      earlierRows = 0;
      beginGroup(usualRowsAtOnce);
    }
    readBatch();
  }
  return true;
}

void ArrowParquetFile::writeRow(std::string &json) const {
  json = "{";
  for (int column = 0; column < batch->num_columns(); ++column) {
    appendJsonKey(json, batch->column_name(column));
    ValueWriter{json, mostRowBytes, parsesJson, row}.write(
        *batch->column(column));
  }
  json += '}';
}

ParquetFile::Outcome ArrowParquetFile::next(std::string &text) {
  try {
    if (!file)
      open();
    if (!findRow())
      return Outcome::End;
    writeRow(text);
    ++row;
    return text.size() > mostRowBytes ? Outcome::RowTooLong : Outcome::Row;
  } catch (const RowTooLong &) {
    return Outcome::RowTooLong;
  } catch (const std::exception &error) {
    text = error.what();
    return pool.hasDenied ? Outcome::OutOfMemory : Outcome::Damaged;
  }
}

ParquetFile *ftcOpenParquet3(const char *bytes, size_t size,
                             ParquetFile::Limits limits, bool parsesJson) {
  return new ArrowParquetFile({bytes, size}, limits, parsesJson);
}
