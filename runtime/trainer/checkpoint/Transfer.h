//===- Transfer.h - Moving tensors to and from a device -------------------===//
//
// Everything moves in small pieces, so the host never holds a second copy.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_TRANSFER_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_TRANSFER_H

#include "formats/safetensors/Safetensors.h"
#include "runtime/core/device/Device.h"

namespace ftc {

/// `tensor` holds floats, as many as `variable`. With a `seed`, a variable in
/// 16 bits gets them by `roundStochastically`.
void uploadTensor(Device &device, const Variable &variable,
                  const StoredTensor &tensor,
                  std::optional<uint64_t> seed = std::nullopt);

/// Whether `uploadTensor` would change nothing.
bool holdsTensor(const Device &device, const Variable &variable,
                 const StoredTensor &tensor);

/// Follows any loading of parameters, which their 16-bit copies must match.
void deriveCopies(Device &device);

/// Gives each parameter its `init`, as a function of seed, name and index.
void initializeParameters(Device &device, uint64_t seed,
                          Role role = Role::Parameter);

/// A variable as a file has it. A shorter `shape` keeps its first elements.
struct SavedTensor : TensorDescription {
  const Variable *variable;
};

/// The variables of a role under their short names, as `dtype` or else as they
/// are. Slots for trained rows that no token has are left out.
std::vector<SavedTensor> listSavedTensors(const VariableSource &source,
                                          Role role,
                                          std::optional<DType> dtype = {});

/// Returns the file's hash. Fails rather than write a trained parameter that is
/// not finite. Trained values are narrowed to 16 bits by `roundStochastically`,
/// from `seed`.
std::string saveTensors(const VariableSource &source,
                        std::span<const SavedTensor> tensors,
                        const std::filesystem::path &path, uint64_t seed = 0);

inline std::string saveVariables(const VariableSource &source, Role role,
                                 const std::filesystem::path &path,
                                 std::optional<DType> dtype = std::nullopt,
                                 uint64_t seed = 0) {
  return saveTensors(source, listSavedTensors(source, role, dtype), path, seed);
}

/// The most bytes of tensors that `saveVariables` would write.
uint64_t countSavedBytes(const Plan &plan, Role role,
                         std::optional<DType> dtype = std::nullopt);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_TRANSFER_H
