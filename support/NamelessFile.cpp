//===- NamelessFile.cpp - A temporary file that can't be left behind ------===//

#include "support/NamelessFile.h"

#include "support/Environment.h"
#include "support/Error.h"

#include <fcntl.h>
#include <unistd.h>

// /tmp is tried last, as it is often in memory itself.
int ftc::createNamelessFile() {
  for (std::string path : {findVariable({"TMPDIR"}).value_or("/var/tmp"),
                           std::string("/var/tmp"), std::string("/tmp")}) {
    path += "/ftc-XXXXXX";
    if (int descriptor = mkostemp(path.data(), O_CLOEXEC); descriptor >= 0) {
      unlink(path.c_str());
      return descriptor;
    }
  }
  fail("a temporary file can't be created; set TMPDIR to a writable folder");
}
