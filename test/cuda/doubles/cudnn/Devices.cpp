//===- Devices.cpp - GPUs described for cuDNN's planner -------------------===//

#include "test/cuda/doubles/cudnn/Devices.h"

#include "test/cuda/doubles/cudnn/Expect.h"

#include <nlohmann/json.hpp>

namespace {

/// From the cards' data sheets and the programming guide's table of limits.
struct Card {
  int arch;
  const char *name;
  int64_t processors, threadsEach, blocksEach, sharedKib, cacheMib, memoryGib,
      coreMhz, memoryMhz, busBits;
};

constexpr Card cards[] = {
    {75, "Tesla T4", 40, 1024, 16, 64, 4, 16, 1590, 5001, 256},
    {80, "A100-SXM4-40GB", 108, 2048, 32, 163, 40, 40, 1410, 1215, 5120},
    {86, "GeForce RTX 3090", 82, 1536, 16, 99, 6, 24, 1695, 9751, 384},
    {89, "GeForce RTX 4090", 128, 1536, 24, 99, 72, 24, 2520, 10501, 384},
    {90, "H100 80GB HBM3", 132, 2048, 32, 227, 50, 80, 1980, 2619, 5120},
    {100, "B200", 148, 2048, 32, 227, 126, 180, 1965, 3996, 8192},
    {120, "GeForce RTX 5090", 170, 1536, 24, 99, 96, 32, 2407, 14001, 512},
};

} // namespace

std::string doubles::describeForCudnn(int arch) {
  const Card *card = std::ranges::find(cards, arch, &Card::arch);
  expect(card != std::end(cards), "the double knows no card of sm_{}", arch);
  return nlohmann::json{
      {"deviceName", std::string("NVIDIA ") + card->name},
      {"deviceVer", arch * 10},
      {"multiProcessorCount", card->processors},
      {"maxThreadsPerSM", card->threadsEach},
      {"maxCtasPerSM", card->blocksEach},
      {"maxSharedMemoryPerBlockOptin", card->sharedKib << 10},
      {"l2CacheSize", card->cacheMib << 20},
      {"totalGlobalMem", card->memoryGib << 30},
      {"smClockRateKHz", card->coreMhz * 1000},
      {"memClockRateKHz", card->memoryMhz * 1000},
      {"memoryBusWidth", card->busBits},
      // The same since Ampere.
      {"warpSize", 32},
      {"maxThreadsPerBlock", 1024},
      {"maxBlockSize", {1024, 1024, 64}},
      {"maxGridSize", {INT32_MAX, 65535, 65535}},
      {"maxSharedMemoryPerBlock", 48 << 10},
      {"reservedSharedMemoryPerBlock", 1 << 10},
      {"oversizedSharedMemoryPerBlock", 0},
      {"maxRegistersPerSM", 64 << 10},
      {"regsPerBlock", 64 << 10},
      {"supportCoopLaunch", 1},
      // The machine.
      {"driverVer", 13000},
      {"isTccDriver", 0},
      {"cudaDeviceId", 0},
      {"pciDeviceId", 0},
  }
      .dump();
}
