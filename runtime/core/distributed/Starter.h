//===- Starter.h - The link from ranks to the trainer that started them ---===//
//
// mpirun would stand between the ranks and the user's terminal, pipes and
// files. So a trainer that starts its own ranks lends them its standard streams
// over a socket, on which they later say that they ended in order.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_CORE_DISTRIBUTED_STARTER_H
#define FTC_RUNTIME_CORE_DISTRIBUTED_STARTER_H

#include <span>
#include <string>
#include <vector>

namespace ftc {

/// The starting trainer's end of the link.
class Starter {
public:
  Starter();
  Starter(const Starter &) = delete;
  ~Starter();

  /// Tells this process's descendants where to find it.
  void advertise() const;
  /// Lends the streams to the ranks that are waiting for them. Never blocks.
  void admitRanks();
  size_t countRanks() const { return ranks.size(); }
  /// Each rank gets one signal at the most.
  void signalRanks(int signal);
  /// Whether a rank has finished or reported an error.
  bool heardOfEnd() const;

  /// mpirun takes a lone colon for the start of another program.
  static std::string escapeArgument(std::string_view argument);

private:
  struct Rank {
    int link, process;
    bool isSignalled = false;
  };

  int listener;
  std::string address;
  std::vector<Rank> ranks;
};

// A rank's end. Under any other launcher, these change nothing.

std::vector<const char *> unescapeArguments(std::span<const char *const> given);
void borrowStarterStreams(bool takesInput);
void tellStarterOfEnd();

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DISTRIBUTED_STARTER_H
