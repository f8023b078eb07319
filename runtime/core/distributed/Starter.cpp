//===- Starter.cpp - The link from ranks to the trainer that started them -===//

#include "runtime/core/distributed/Starter.h"

#include "support/Error.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <utility>

using namespace ftc;

constexpr const char *starterVariable = "FTC_STARTER";
/// Of an abstract address, whose name follows a zero byte.
constexpr size_t addressNameOffset = offsetof(sockaddr_un, sun_path) + 1;

static int linkToStarter = -1;

namespace {
/// One byte that carries the three standard streams.
class StreamParcel {
public:
  using Streams = std::array<int, 3>;

  StreamParcel() = default;
  StreamParcel(const StreamParcel &) = delete;

  void send(int link) {
    Streams streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof(streams));
    std::memcpy(CMSG_DATA(header), streams.data(), sizeof(streams));
    // On a failure the rank is gone, which mpirun reports.
    sendmsg(link, &message, MSG_NOSIGNAL);
  }

  bool receive(int link, Streams &streams) {
    if (recvmsg(link, &message, MSG_CMSG_CLOEXEC) != 1 ||
        (message.msg_flags & MSG_CTRUNC) || !CMSG_FIRSTHDR(&message))
      return false;
    std::memcpy(streams.data(), CMSG_DATA(CMSG_FIRSTHDR(&message)),
                sizeof(streams));
    return true;
  }

private:
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Streams))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};
} // namespace

Starter::Starter()
    : listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  // Bound to no name, a socket is given a free one that is in no folder.
  sockaddr_un own{.sun_family = AF_UNIX};
  auto *generic = reinterpret_cast<sockaddr *>(&own);
  socklen_t length = sizeof(own);
  if (listener < 0 || bind(listener, generic, sizeof(own.sun_family)) != 0 ||
      listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &length) != 0)
    fail("cannot open a socket for the ranks: {}; start them with mpirun",
         std::strerror(errno));
  address.assign(own.sun_path + 1, length - addressNameOffset);
}

Starter::~Starter() {
  for (const Rank &rank : ranks)
    close(rank.link);
  close(listener);
}

void Starter::advertise() const {
  setenv(starterVariable, address.c_str(), /*overwrite=*/1);
}

void Starter::admitRanks() {
  auto takeCall = [&] {
    return accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
  };
  for (int link = takeCall(); link >= 0; link = takeCall()) {
    ucred peer{};
    socklen_t length = sizeof(peer);
    // Any user can reach such a socket.
    if (getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        peer.uid != geteuid() || peer.pid <= 0) {
      close(link);
      continue;
    }
    StreamParcel().send(link);
    ranks.push_back({link, peer.pid});
  }
}

void Starter::signalRanks(int signal) {
  for (Rank &rank : ranks)
    if (!std::exchange(rank.isSignalled, true))
      kill(rank.process, signal);
}

bool Starter::heardOfEnd() const {
  return std::ranges::any_of(ranks, [](const Rank &rank) {
    char byte = 0;
    return recv(rank.link, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 1;
  });
}

std::string Starter::escapeArgument(std::string_view argument) {
  return fmt::format("{}{}", argument.starts_with(':') ? ":" : "", argument);
}

std::vector<const char *>
ftc::unescapeArguments(std::span<const char *const> given) {
  std::vector<const char *> arguments(given.begin(), given.end());
  if (std::getenv(starterVariable))
    for (const char *&argument : arguments)
      argument += *argument == ':';
  return arguments;
}

void ftc::borrowStarterStreams(bool takesInput) {
  const char *name = std::getenv(starterVariable);
  if (!name)
    return;
  sockaddr_un address{.sun_family = AF_UNIX};
  size_t length = addressNameOffset +
                  std::string_view(name).copy(address.sun_path + 1,
                                              sizeof(address.sun_path) - 1);
  linkToStarter = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  StreamParcel::Streams streams{};
  if (connect(linkToStarter, reinterpret_cast<sockaddr *>(&address),
              socklen_t(length)) != 0 ||
      !StreamParcel().receive(linkToStarter, streams))
    fail("cannot reach the trainer that started this rank");
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != STDIN_FILENO || takesInput)
      dup2(streams[stream], stream);
    close(streams[stream]);
  }
}

void ftc::tellStarterOfEnd() {
  if (linkToStarter >= 0)
    send(linkToStarter, "", 1, MSG_NOSIGNAL);
}
