#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace ulna::test {

/// A tree that stands for "/", with the files that describe the CPUs.
class FakeSysfs {
 public:
  FakeSysfs() = default;
  FakeSysfs(const FakeSysfs&) = delete;
  FakeSysfs& operator=(const FakeSysfs&) = delete;
  ~FakeSysfs() { std::filesystem::remove_all(root_); }

  const std::string& root() const { return root_; }

  /// An empty text leaves the file out.
  void write(int cpu, const std::string& file, const std::string& text) const {
    if (text.empty()) return;
    const std::filesystem::path path = root_ + "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/" + file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }

 private:
  std::string root_ = testing::TempDir() + "ulna-sysfs-" + std::to_string(getpid());
};

}  // namespace ulna::test
