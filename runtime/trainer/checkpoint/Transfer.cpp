//===- Transfer.cpp - Moving tensors to and from a device -----------------===//

#include "runtime/trainer/checkpoint/Transfer.h"

#include "runtime/trainer/checkpoint/Rounding.h"
#include "runtime/trainer/checkpoint/TokenRows.h"
#include "support/Error.h"
#include "support/Machine.h"
#include "support/Workers.h"

#include <cmath>
#include <functional>
#include <numbers>

using namespace ftc;

constexpr size_t pieceElements = 1 << 18;

/// Calls `action(first, count)` for each piece of so many elements.
template <typename Action>
static void forEachPiece(size_t elements, Action action) {
  for (size_t first = 0; first < elements; first += pieceElements)
    action(first, std::min(pieceElements, elements - first));
}

/// As `forEachPiece`, but never parts elements that change places between a
/// file and the arena.
template <typename Action>
static void forEachPieceOf(const Variable &variable, const Shape &shape,
                           Action action) {
  size_t elements = countElements(shape);
  size_t unit = variable.channelsLast ? elements / variable.shape[0] : 1;
  size_t most = std::max(pieceElements / unit * unit, unit);
  for (size_t first = 0; first < elements; first += most)
    action(first, std::min(most, elements - first));
}

/// A piece of a variable that is kept channels last, in the order of the arena
/// if it is in a file's, or the other way around.
static std::vector<char> reorder(const Variable &variable, const void *values,
                                 size_t count, DType type, bool toArena) {
  size_t width = getByteWidth(type), rows = variable.shape[1];
  size_t columns = variable.shape[2] * variable.shape[3];
  if (!toArena)
    std::swap(rows, columns);
  std::vector<char> result(count * width);
  const char *from = static_cast<const char *>(values);
  for (size_t first = 0; first < count; first += rows * columns)
    for (size_t i = 0; i < rows; ++i)
      for (size_t j = 0; j < columns; ++j, from += width)
        std::copy_n(from, width, &result[(first + j * rows + i) * width]);
  return result;
}

/// Calls `read(type, values)` for floats, and narrows them to 16 bits.
template <typename Read>
static void readDithered(const Variable &variable, size_t first, size_t count,
                         DType type, uint64_t seed, void *to, Read read) {
  std::vector<float> wide(count);
  read(DType::F32, wide.data());
  roundStochastically(wide, type,
                      mix({seed, hashToInteger(variable.name), first}), to);
}

/// A piece of a tensor as the arena would hold it.
static std::vector<char> readPiece(const Variable &variable,
                                   const StoredTensor &tensor, size_t first,
                                   size_t count, std::optional<uint64_t> seed) {
  DType type = variable.dtype;
  std::vector<char> piece(count * getByteWidth(type));
  auto read = std::bind_front(&StoredTensor::read, &tensor, first, count);
  if (seed && getByteWidth(type) == 2)
    readDithered(variable, first, count, type, *seed, piece.data(), read);
  else
    read(type, piece.data());
  if (variable.channelsLast)
    return reorder(variable, piece.data(), count, type, /*toArena=*/true);
  return piece;
}

void ftc::uploadTensor(Device &device, const Variable &variable,
                       const StoredTensor &tensor,
                       std::optional<uint64_t> seed) {
  forEachPieceOf(variable, tensor.shape, [&](size_t first, size_t count) {
    if (device.holds(variable, {first, count}))
      device.upload(variable, first, count, variable.dtype,
                    readPiece(variable, tensor, first, count, seed).data());
  });
}

bool ftc::holdsTensor(const Device &device, const Variable &variable,
                      const StoredTensor &tensor) {
  if (tensor.shape != variable.shape || !tensor.getFloatType())
    return false;
  bool same = true;
  forEachPieceOf(variable, tensor.shape, [&](size_t first, size_t count) {
    std::vector<char> held(count * getByteWidth(variable.dtype));
    device.download(variable, first, count, variable.dtype, held.data());
    same &= held == readPiece(variable, tensor, first, count, std::nullopt);
  });
  return same;
}

void ftc::deriveCopies(Device &device) {
  if (device.plan.functions.contains("prepare"))
    device.run("prepare");
}

static double drawValue(const Initializer &init, uint64_t key, size_t index) {
  if (init.kind == Initializer::Kind::Constant)
    return init.value;
  // Two numbers in (0, 1), then Box and Muller's transform.
  uint64_t bits = mix({key, index});
  double u = (double(bits >> 32) + 0.5) * 0x1p-32;
  double v = (double(uint32_t(bits)) + 0.5) * 0x1p-32;
  if (init.kind == Initializer::Kind::Uniform)
    return init.value * (2 * u - 1);
  return init.value * std::sqrt(-2 * std::log(u)) *
         std::cos(2 * std::numbers::pi * v);
}

void ftc::initializeParameters(Device &device, uint64_t seed, Role role) {
  struct Piece {
    const Variable *parameter;
    size_t first;
    std::future<std::vector<double>> values;
  };
  // Drawing takes far longer than uploading, so threads draw pieces ahead.
  constexpr int mostThreads = 16;
  size_t threads = std::min(getDefaultThreadCount(), mostThreads);
  Workers workers(threads);
  std::deque<Piece> pending;
  auto uploadAllBut = [&](size_t left) {
    for (; pending.size() > left; pending.pop_front()) {
      Piece &piece = pending.front();
      std::vector<double> values = piece.values.get();
      device.upload(*piece.parameter, piece.first, values.size(), DType::F64,
                    values.data());
    }
  };
  for (const Variable &parameter : device.plan.withRole(role)) {
    uint64_t key = mix({seed, hashToInteger(parameter.name)});
    forEachPiece(parameter.elements(), [&](size_t first, size_t count) {
      if (!device.holds(parameter, {first, count}))
        return;
      pending.emplace_back(&parameter, first,
                           workers.submit([=, init = parameter.init] {
                             std::vector<double> values(count);
                             for (size_t i = 0; i < count; ++i)
                               values[i] = drawValue(init, key, first + i);
                             return values;
                           }));
      uploadAllBut(threads);
    });
  }
  uploadAllBut(0);
  deriveCopies(device);
}

std::vector<SavedTensor> ftc::listSavedTensors(const VariableSource &source,
                                               Role role,
                                               std::optional<DType> dtype) {
  std::vector<SavedTensor> tensors;
  for (const Variable &variable : source.plan.withRole(role)) {
    Shape shape = variable.shape;
    if (std::optional<std::string> layer = findTokenLayer(variable.name)) {
      auto tokens = std::ssize(listTrainedTokens(source, *layer));
      if (tokens == 0)
        continue;
      // An optimizer's state need not have the axis of the slots.
      if (role == Role::Parameter)
        shape[0] = tokens;
    }
    tensors.push_back(
        {{variable.shortName(), dtype.value_or(variable.dtype), shape},
         &variable});
  }
  return tensors;
}

std::string ftc::saveTensors(const VariableSource &source,
                             std::span<const SavedTensor> tensors,
                             const std::filesystem::path &path, uint64_t seed) {
  SafetensorsWriter writer(
      path, std::vector<TensorDescription>(tensors.begin(), tensors.end()));
  std::vector<char> piece;
  for (const SavedTensor &tensor : tensors) {
    const Variable &variable = *tensor.variable;
    DType type = tensor.dtype;
    bool narrows = type == DType::F16;
    // A base may have an adapter merged into it.
    bool isDithered = getByteWidth(type) == 2 &&
                      (variable.role == Role::Base || !variable.frozen);
    bool mustBeFinite =
        variable.role != Role::State && (narrows || !variable.frozen);
    forEachPieceOf(variable, tensor.shape, [&](size_t first, size_t count) {
      piece.resize(count * getByteWidth(type));
      auto read = [&](DType as, void *values) {
        source.download(variable, first, count, as, values);
      };
      if (isDithered)
        readDithered(variable, first, count, type, seed, piece.data(), read);
      else
        read(type, piece.data());
      if (variable.channelsLast)
        piece = reorder(variable, piece.data(), count, type, /*toArena=*/false);
      if (mustBeFinite && !areFinite(type, piece.data(), count))
        fail("not saving the model, since '{}' is not finite as {}; {}",
             variable.name, getTorchName(type),
             narrows ? "choose a wider checkpoint.dtype"
                     : "lower optimizer.lr");
      writer.write(piece.data(), piece.size());
    });
  }
  return writer.finish();
}

uint64_t ftc::countSavedBytes(const Plan &plan, Role role,
                              std::optional<DType> dtype) {
  uint64_t bytes = 0;
  for (const Variable &variable : plan.withRole(role))
    bytes += variable.elements() * getByteWidth(dtype.value_or(variable.dtype));
  return bytes;
}
