#pragma once

#include <fstream>
#include <string>

namespace bench {

/// Megabytes of this process: "VmRSS:" now, or "VmHWM:" at its peak. Unlike `getrusage`, they leave out the parent's.
inline double resident_mb(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes * 1024 / 1e6;
}

}  // namespace bench
