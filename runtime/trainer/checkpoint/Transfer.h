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

/// `tensor` holds floats, as many as `variable`.
void uploadTensor(Device &device, const Variable &variable,
                  const StoredTensor &tensor);

/// Whether two float tensors hold the same values, whatever their types.
bool haveSameValues(const StoredTensor &first, const StoredTensor &second);

/// Follows any loading of parameters, which their 16-bit copies must match.
void deriveCopies(Device &device);

/// Gives each parameter its `init`, as a function of seed, name and index.
void initializeParameters(Device &device, uint64_t seed,
                          Role role = Role::Parameter);

/// Writes the variables of a role under their short names, as `dtype` or else
/// as they are, and returns the file's hash. Fails rather than write a trained
/// parameter that is not finite. Trained values are narrowed to 16 bits by
/// `roundStochastically`, from `seed`.
std::string saveVariables(const VariableSource &source, Role role,
                          const std::filesystem::path &path,
                          std::optional<DType> dtype = std::nullopt,
                          std::string_view prefix = "", uint64_t seed = 0);

/// The bytes of the tensors that `saveVariables` would write.
uint64_t countSavedBytes(const Plan &plan, Role role,
                         std::optional<DType> dtype = std::nullopt);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_TRANSFER_H
