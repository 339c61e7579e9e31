#include "core/os/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "core/error.hpp"

namespace ulna::os {
namespace {

/// Unlike a pipe it never fills, so neither side waits for the other.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("ulna", MFD_CLOEXEC)) {
    require(descriptor_ >= 0, "cannot make a file in memory: {}", std::strerror(errno));
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void write(std::string_view text) const {
    require(pwrite(descriptor_, text.data(), text.size(), 0) == std::ssize(text), "cannot write a file in memory");
  }
  std::string read() const {
    std::string text(std::max<off_t>(0, lseek(descriptor_, 0, SEEK_END)), '\0');
    require(pread(descriptor_, text.data(), text.size(), 0) == std::ssize(text), "cannot read a file in memory");
    return text;
  }

 private:
  int descriptor_;
};

pid_t start(std::vector<std::string>& command, const MemoryFile& input, const MemoryFile& output) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(error == 0, "cannot run {}: {}", quote(command[0]), std::strerror(error));
  return child;
}

}  // namespace

std::string run_filter(std::vector<std::string> command, std::string_view input, std::chrono::seconds limit) {
  const MemoryFile from;
  const MemoryFile to;
  from.write(input);
  const pid_t child = start(command, from, to);
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      fail("{} did not end in {} seconds", quote(command[0]), limit.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  require(WIFEXITED(status) && WEXITSTATUS(status) == 0, "{} failed", quote(command[0]));
  return to.read();
}

}  // namespace ulna::os
