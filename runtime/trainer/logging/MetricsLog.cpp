//===- MetricsLog.cpp - The file metrics.jsonl ----------------------------===//

#include "runtime/trainer/logging/MetricsLog.h"

#include "support/Ownership.h"

#include <fstream>

using namespace ftc;

static std::string readSavedEvents(const std::filesystem::path &path,
                                   const MetricsLog::Filter &isSaved) {
  std::string kept;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    Json event = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (event.is_object() && event["event"].is_string() &&
        event["step"].is_number() && isSaved(event["event"], event["step"]))
      kept += line + "\n";
  }
  return kept;
}

MetricsLog::MetricsLog(const std::filesystem::path &path, const Filter &isSaved)
    : path(path) {
  replaceFile(path, readSavedEvents(path, isSaved));
  file.emplace(path, OutputFile::Mode::Append);
}

void MetricsLog::write(Json event) {
  // The open file would take events long after its folder has gone.
  requireClaim(path);
  event["timestamp"] = getTimestamp();
  file->write(event.dump() + "\n");
}

double ftc::getTimestamp() {
  using namespace std::chrono;
  auto now = floor<milliseconds>(system_clock::now().time_since_epoch());
  return double(now.count()) / 1000;
}
