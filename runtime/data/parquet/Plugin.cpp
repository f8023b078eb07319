//===- Plugin.cpp - Parquet rows as JSON, through Arrow -------------------===//

#include "runtime/data/parquet/Plugin.h"

#include "runtime/data/formats/JsonText.h"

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

using namespace ftc;

namespace {

/// Appends one value of an array to `json`.
struct ValueWriter {
  std::string &json;
  int64_t index;

  void write(const arrow::Array &array) {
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
      json += std::format("{}", array.Value(index));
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
      ValueWriter{json, array.GetValueIndex(index)}.write(*array.dictionary());
    else if constexpr (std::is_same_v<Type, arrow::ExtensionType>)
      write(*array.storage());
    else
      writeAsText(array);
    return arrow::Status::OK();
  }

  /// As in Python, a whole number keeps its `.0`, which a template may print.
  template <typename Real>
  void writeReal(Real value) {
    std::string text = std::isfinite(value) ? std::format("{}", value) : "null";
    json += text.find_first_of(".en") == text.npos ? text + ".0" : text;
  }

  /// Old writers don't mark text as such. Other bytes are pictures or the like.
  void writeBytes(std::string_view bytes, bool isText) {
    if (isText || arrow::util::ValidateUTF8(bytes))
      appendJsonString(json, bytes);
    else
      json += "null";
  }

  void writeAsText(const arrow::Array &array) {
    appendJsonString(json, getText(array, index));
  }

  static std::string getText(const arrow::Array &array, int64_t index) {
    PARQUET_ASSIGN_OR_THROW(auto scalar, array.GetScalar(index));
    return scalar->ToString();
  }

  void writeList(const arrow::Array &items) {
    json += '[';
    for (int64_t item = 0; item < items.length(); ++item) {
      appendJsonComma(json);
      ValueWriter{json, item}.write(items);
    }
    json += ']';
  }

  void writeMap(const arrow::MapArray &map) {
    json += '{';
    for (int64_t item = map.value_offset(index);
         item < map.value_offset(index + 1); ++item) {
      appendJsonKey(json, getText(*map.keys(), item));
      ValueWriter{json, item}.write(*map.items());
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

class ArrowParquetFile final : public ParquetFile {
public:
  explicit ArrowParquetFile(std::string_view bytes) : bytes(bytes) {}

  bool next(std::string &json, std::string &problem) override {
    try {
      if (!batches)
        open();
      return appendRow(json);
    } catch (const std::exception &error) {
      problem = error.what();
      return false;
    }
  }

private:
  void open();
  bool appendRow(std::string &json);

  std::string_view bytes;
  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;
  std::shared_ptr<arrow::RecordBatch> batch;
  int64_t row = 0;
};

} // namespace

/// Decodes a few rows at a time, however large a row group is.
void ArrowParquetFile::open() {
  arrow::util::InitializeUTF8();
  parquet::ReaderProperties pages(arrow::system_memory_pool());
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties rows;
  rows.set_batch_size(256);
  rows.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  PARQUET_THROW_NOT_OK(builder.Open(std::make_shared<arrow::io::BufferReader>(
                                        std::make_shared<arrow::Buffer>(bytes)),
                                    pages));
  builder.memory_pool(arrow::system_memory_pool())->properties(rows);
  PARQUET_ASSIGN_OR_THROW(file, builder.Build());
  PARQUET_ASSIGN_OR_THROW(batches, file->GetRecordBatchReader());
}

bool ArrowParquetFile::appendRow(std::string &json) {
  for (; !batch || row == batch->num_rows(); row = 0) {
    PARQUET_THROW_NOT_OK(batches->ReadNext(&batch));
    if (!batch)
      return false;
  }
  json += '{';
  for (int column = 0; column < batch->num_columns(); ++column) {
    appendJsonKey(json, batch->column_name(column));
    ValueWriter{json, row}.write(*batch->column(column));
  }
  json += '}';
  ++row;
  return true;
}

ParquetFile *ftcOpenParquet1(const char *bytes, size_t size) {
  return new ArrowParquetFile({bytes, size});
}
