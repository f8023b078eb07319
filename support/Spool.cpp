//===- Spool.cpp - Bytes that may be too many for memory ------------------===//

#include "support/Spool.h"

#include "support/Error.h"
#include "support/NamelessFile.h"

#include <cstring>
#include <unistd.h>

using namespace ftc;

Spool::~Spool() {
  if (descriptor >= 0)
    close(descriptor);
}

void Spool::flush() {
  if (descriptor < 0)
    descriptor = createNamelessFile();
  for (std::string_view rest = pending; !rest.empty();) {
    if (ssize_t count = write(descriptor, rest.data(), rest.size()); count >= 0)
      rest.remove_prefix(count);
    else if (errno != EINTR)
      fail("a temporary file can't be written: {}; set TMPDIR to a folder with "
           "more room",
           std::strerror(errno));
  }
  pending.clear();
  mapped.emplace(fmt::format("/proc/self/fd/{}", descriptor));
}

void Spool::append(std::string_view more) {
  constexpr size_t mostInMemory = 8 << 20;
  pending += more;
  if (pending.size() > mostInMemory)
    flush();
}

std::string_view Spool::bytes() {
  if (!mapped)
    return pending;
  if (!pending.empty())
    flush();
  return mapped->bytes();
}

void Spool::noteRead(std::string_view part) {
  // Reading one byte can map a whole huge page.
  constexpr uintptr_t windowBytes = 2 << 20, mostWindows = 16;
  auto start = reinterpret_cast<uintptr_t>(part.data());
  uintptr_t first = start / windowBytes;
  uintptr_t last = (start + part.size()) / windowBytes;
  windowsRead += last - first + (lastWindow.exchange(last) != first);
  if (windowsRead > mostWindows) {
    windowsRead = 0;
    release();
  }
}

void Spool::release() const {
  if (mapped)
    mapped->release(mapped->bytes());
}
