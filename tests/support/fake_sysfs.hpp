#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "support/temporary_folder.hpp"

namespace ulna::test {

/// A tree that stands for "/", with the files that describe the CPUs.
class FakeSysfs {
 public:
  const std::string& root() const { return root_; }

  /// An empty text leaves the file out.
  void write(int cpu, const std::string& file, const std::string& text) const {
    if (text.empty()) return;
    const std::filesystem::path path = root_ + "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/" + file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }

 private:
  TemporaryFolder folder_;
  std::string root_ = folder_.path;
};

}  // namespace ulna::test
