//===- Transfer.cpp - Moving tensors to and from a device -----------------===//

#include "runtime/trainer/checkpoint/Transfer.h"

#include "runtime/trainer/checkpoint/Rounding.h"
#include "support/Error.h"
#include "support/Machine.h"
#include "support/Workers.h"

#include <cmath>
#include <numbers>

using namespace ftc;

constexpr size_t pieceElements = 1 << 18;

/// Calls `action(first, count)` for each piece of so many elements.
template <typename Action>
static void forEachPiece(size_t elements, Action action) {
  for (size_t first = 0; first < elements; first += pieceElements)
    action(first, std::min(pieceElements, elements - first));
}

/// Calls `action(type, values)` with a piece, then lets its pages go.
template <typename Action>
static void readPiece(const StoredTensor &tensor, size_t first, size_t count,
                      Action action) {
  DType type = tensor.getFloatType().value();
  size_t width = getByteWidth(type);
  std::string_view piece = tensor.bytes.substr(first * width, count * width);
  action(type, piece.data());
  if (tensor.file)
    tensor.file->release(piece);
}

/// As `forEachPiece`, but never parts elements that change places between a
/// file and the arena.
template <typename Action>
static void forEachPieceOf(const Variable &variable, Action action) {
  size_t elements = variable.elements();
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

void ftc::uploadTensor(Device &device, const Variable &variable,
                       const StoredTensor &tensor) {
  forEachPieceOf(variable, [&](size_t first, size_t count) {
    if (!device.holds(variable, {first, count}))
      return;
    readPiece(tensor, first, count, [&](DType type, const void *values) {
      std::vector<char> moved;
      if (variable.channelsLast) {
        moved = reorder(variable, values, count, type, /*toArena=*/true);
        values = moved.data();
      }
      device.upload(variable, first, count, type, values);
    });
  });
}

bool ftc::haveSameValues(const StoredTensor &first,
                         const StoredTensor &second) {
  bool same = first.shape == second.shape;
  forEachPiece(countElements(first.shape), [&](size_t start, size_t count) {
    auto widen = [&](const StoredTensor &tensor) {
      std::vector<double> wide(count);
      readPiece(tensor, start, count, [&](DType type, const void *values) {
        convertFloats(type, values, DType::F64, wide.data(), count);
      });
      return wide;
    };
    same = same && widen(first) == widen(second);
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

std::string ftc::saveVariables(const VariableSource &source, Role role,
                               const std::filesystem::path &path,
                               std::optional<DType> dtype,
                               std::string_view prefix, uint64_t seed) {
  const std::vector<Variable> &variables = source.plan.withRole(role);
  std::vector<TensorDescription> tensors;
  tensors.reserve(variables.size());
  for (const Variable &variable : variables)
    tensors.push_back({std::string(prefix) + variable.shortName(),
                       dtype.value_or(variable.dtype), variable.shape});

  SafetensorsWriter writer(path, tensors);
  std::vector<char> piece;
  std::vector<float> wide;
  for (const Variable &variable : variables) {
    DType type = dtype.value_or(variable.dtype);
    bool narrows = type == DType::F16;
    // A base is saved only with an adapter merged into it.
    bool isDithered = dtype && getByteWidth(type) == 2 &&
                      (role == Role::Base || !variable.frozen);
    bool mustBeFinite = role != Role::State && (narrows || !variable.frozen);
    forEachPieceOf(variable, [&](size_t first, size_t count) {
      piece.resize(count * getByteWidth(type));
      if (isDithered) {
        wide.resize(count);
        source.download(variable, first, count, DType::F32, wide.data());
        roundStochastically(wide, type,
                            mix({seed, hashToInteger(variable.name), first}),
                            piece.data());
      } else {
        source.download(variable, first, count, type, piece.data());
      }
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
