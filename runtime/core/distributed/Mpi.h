//===- Mpi.h - Open MPI, loaded at run time -------------------------------===//

#ifndef FTC_RUNTIME_CORE_DISTRIBUTED_MPI_H
#define FTC_RUNTIME_CORE_DISTRIBUTED_MPI_H

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

/// Any thread may call these, but only one at a time. They sleep while they
/// wait, and so leave the cores to those that compute.
namespace ftc::mpi {

/// The launcher that belongs to the library. Refuses a machine without one.
std::filesystem::path findLauncher();

struct World {
  int rank, size;
};
World start();
void finish();
/// Ends every rank.
[[noreturn]] void abort(int status);

/// Stands for a rank in `exchange`, to only send or only receive.
constexpr int nobody = -1;

void exchange(std::span<const std::byte> outgoing, int to,
              std::span<std::byte> incoming, int from);
void broadcast(std::span<std::byte> bytes, int root);
/// Every rank's text, by rank.
std::vector<std::string> gatherAll(std::string_view text, int size);
void sum(std::span<float> values);
void sum(std::span<double> values);

} // namespace ftc::mpi

#endif // FTC_RUNTIME_CORE_DISTRIBUTED_MPI_H
