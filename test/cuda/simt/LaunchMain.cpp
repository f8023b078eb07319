//===- LaunchMain.cpp - One launch, in a process of its own ---------------===//
//
//   ftc-simt-launch LIBRARY KERNEL ARCH BLOCKS THREADS SHARED ORDER ARGUMENT...
//
// An argument is `int:3`, `float:0.5`, `count:LIVE,START,PADDED`, or
// `buffer:OFFSET,BYTES,ELEMENT_BYTES`, a part of the file that is the standard
// input, which is changed in place. test/harness/simt.py writes these.
//
//===----------------------------------------------------------------------===//

#include "test/cuda/simt/Launch.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

using namespace simt;

static char *mapInput() {
  void *memory = mmap(nullptr, lseek(STDIN_FILENO, 0, SEEK_END),
                      PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
  if (memory == MAP_FAILED)
    fault("can't map the buffers");
  return static_cast<char *>(memory);
}

template <typename T>
static Argument holding(T value, size_t reach = 0) {
  Argument argument{.reach = reach};
  std::memcpy(argument.value, &value, sizeof value);
  return argument;
}

static Argument parseArgument(const char *text, const Parameter &parameter,
                              char *memory) {
  long a, b, c;
  double real;
  switch (parameter.kind) {
  case Parameter::Integer:
    if (std::sscanf(text, "int:%ld", &a) == 1)
      return holding(a);
    break;
  case Parameter::Float:
    if (std::sscanf(text, "float:%lf", &real) == 1)
      return parameter.bytes == 8 ? holding(real) : holding(float(real));
    break;
  case Parameter::Pointer:
    if (std::sscanf(text, "buffer:%ld,%ld,%ld", &a, &b, &c) == 3 &&
        c == parameter.elementBytes)
      return holding(memory + a, b);
    break;
  case Parameter::Count:
    struct Count {
      const int *total;
      int start, padded;
    };
    if (std::sscanf(text, "count:%ld,%ld,%ld", &a, &b, &c) == 3)
      return holding(Count{new int(a), int(b), int(c)}, sizeof(int));
    break;
  }
  fault("the argument %s doesn't fit its parameter", text);
}

int main(int argc, char **argv) {
  constexpr int fixedWords = 8;
  if (argc < fixedWords)
    fault("too few arguments");
  const Module &module = loadModule(argv[1]);
  const Kernel *kernel = findKernel(module, argv[2]);
  if (!kernel)
    fault("there is no kernel %s", argv[2]);
  auto number = [&](int i) { return unsigned(std::atoi(argv[i])); };
  Launch launch{&module,   kernel,    number(4),
                number(5), number(6), argv[7] == std::string_view("reverse")};

  if (!launch.blocks || !launch.threads || launch.threads > kernel->launchBound)
    fault("%s can't run %u blocks of %u threads: its launch bound is %u",
          kernel->name, launch.blocks, launch.threads, kernel->launchBound);
  if (launch.sharedBytes > getSharedLimit(number(3)))
    fault("sm_%u has no %u bytes of shared memory for a block", number(3),
          launch.sharedBytes);
  const Signature &signature = kernel->signature;
  if (unsigned(argc - fixedWords) != signature.count)
    fault("%s takes %u arguments", kernel->name, signature.count);

  char *memory = mapInput();
  std::vector<Argument> arguments;
  for (unsigned i = 0; i < signature.count; ++i)
    arguments.push_back(
        parseArgument(argv[fixedWords + i], signature.parameters[i], memory));
  runGuarded(launch, arguments);
}
