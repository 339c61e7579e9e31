// Binaries and tuning on disk.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "backends/opencl/driver/disk_cache.hpp"
#include "opencl/driver_support.hpp"
#include "support/temporary_folder.hpp"

namespace ulna::test {
namespace {

namespace fs = std::filesystem;

/// One entry of a cache. It needs no device.
class OpenClCache : public testing::Test {
 protected:
  void write(const std::string& text) const { cache.write({1, 2}, "bin", std::as_bytes(std::span(text))); }
  std::optional<std::string> read() const {
    const auto kept = cache.read({1, 2}, "bin");
    if (!kept) return {};
    return std::string(reinterpret_cast<const char*>(kept->bytes.data()), kept->bytes.size());
  }
  std::vector<fs::path> files() const { return {fs::directory_iterator(folder.path / "opencl"), {}}; }

  const TemporaryFolder folder;
  const opencl::DiskCache cache{folder.path, {}};
};

pid_t start_child(FunctionRef<bool()> work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return child;
}

bool succeeds(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST_F(OpenClCache, AnyCutOrChangedByteIsAMiss) {
  write("a binary");
  const fs::path file = files().at(0);
  const auto size = static_cast<Index>(fs::file_size(file));
  for (Index at = 0; at <= size; ++at) {
    fs::resize_file(file, at < size ? at : size + 1);
    EXPECT_EQ(read(), std::nullopt) << "cut at " << at;
    write("a binary");
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = stream.seekg(at % size).get();
    stream.seekp(at % size).put(static_cast<char>(byte ^ 1)).flush();
    EXPECT_EQ(read(), std::nullopt) << "changed at " << at;
    write("a binary");
    EXPECT_EQ(read(), "a binary");
  }
}

TEST_F(OpenClCache, AFolderOrAPipeInAnEntrysPlaceIsAMissAndAProblem) {
  write("a binary");
  const fs::path file = files().at(0);
  for (const bool is_pipe : {false, true}) {
    fs::remove(file);
    ASSERT_EQ(is_pipe ? mkfifo(file.c_str(), 0600) : mkdir(file.c_str(), 0700), 0);
    write("a binary");
    EXPECT_EQ(read(), std::nullopt);
  }
  EXPECT_THAT(cache.problem(), HasSubstr("not a regular file"));
}

TEST_F(OpenClCache, AReadOnlyFolderIsStillRead) {
  write("old");
  const fs::path entries = folder.path / "opencl";
  for (const fs::path& path : {folder.path, entries, files().at(0)}) ASSERT_EQ(chmod(path.c_str(), 0555), 0);
  EXPECT_TRUE(succeeds(start_child([&] {
    // Root may write anywhere.
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) return false;
    write("new");
    return read() == "old" && cache.problem().find("Permission denied") != std::string::npos;
  })));
  for (const fs::path& path : {folder.path, entries}) chmod(path.c_str(), 0755);
}

TEST_F(OpenClCache, AWriteThatFailsOrIsKilledLeavesTheOldEntry) {
  write("old");
  for (const bool is_killed : {false, true}) {
    const pid_t child = start_child([&] {
      const rlimit no_core = {0, 0}, small = {100, 100};
      std::ignore = std::signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
      setrlimit(RLIMIT_CORE, &no_core);
      setrlimit(RLIMIT_FSIZE, &small);
      write(std::string(1000, 'x'));
      return !cache.problem().empty() && files().size() == 1;
    });
    EXPECT_EQ(succeeds(child), !is_killed);
    EXPECT_EQ(read(), "old");
  }
}

TEST_F(OpenClCache, TwoProcessesSeeOnlyWholeEntries) {
  const std::array texts = {std::string(50'000, 'a'), std::string(70'000, 'b')};
  const auto writer_of = [&](const std::string& own) {
    return start_child([&] {
      for (int i = 0; i < 200; ++i) {
        write(own);
        if (const auto kept = read(); kept != texts[0] && kept != texts[1]) return false;
      }
      return cache.problem().empty();
    });
  };
  for (const pid_t child : {writer_of(texts[0]), writer_of(texts[1])}) EXPECT_TRUE(succeeds(child));
  EXPECT_EQ(files().size(), 1U);
}

TEST_F(OpenClDriver, CachesBinariesAndRebuildsThoseThatItCannotUse) {
  const TemporaryFolder cache;
  int compiled = 0;
  ULNA_COUNT_CALLS(clCreateProgramWithSource, compiled);
  const auto compiles = [&] {
    compiled = 0;
    const auto driver = open({}, cache.path);
    EXPECT_TRUE(works(*driver, *driver->make_queue()));
    EXPECT_EQ(driver->cache_problem(), "");
    return compiled == 1;
  };
  EXPECT_TRUE(compiles());
  EXPECT_FALSE(compiles());

  const fs::path file = fs::directory_iterator(cache.path / "opencl")->path();
  for (const int at : {8, 100}) {
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(at) << "damage";
    EXPECT_TRUE(compiles()) << at;
  }
  fs::resize_file(file, 20);
  EXPECT_TRUE(compiles());
  EXPECT_FALSE(compiles());

  mock.clCreateProgramWithBinary = [](auto, auto, auto, auto, auto, auto, cl_int* status) {
    *status = CL_INVALID_BINARY;
    return nullptr;
  };
  EXPECT_TRUE(compiles());
  mock.clCreateProgramWithBinary = {};
  pretend(CL_DRIVER_VERSION, "a newer one");
  EXPECT_TRUE(compiles());
}

TEST_F(OpenClDriver, AsksForNoBinaryWithoutACache) {
  int questions = 0;
  ULNA_COUNT_CALLS(clGetProgramInfo, questions);
  built(*open());
  EXPECT_EQ(questions, 0);
}

TEST_F(OpenClDriver, KeepsWhatEachDriverTuned) {
  const TemporaryFolder cache;
  const auto a = open({}, cache.path), b = open({}, cache.path);
  a->keep_tuned({1, 2}, 5);
  b->keep_tuned({3, 4}, 0);
  const auto later = open({}, cache.path);
  EXPECT_EQ(later->tuned({1, 2}), 5);
  EXPECT_EQ(later->tuned({3, 4}), 0);
  EXPECT_EQ(later->tuned({5, 6}), std::nullopt);
  pretend(CL_DEVICE_NAME, "another");
  EXPECT_EQ(open({}, cache.path)->tuned({1, 2}), std::nullopt);

  mock.clGetDeviceInfo = {};
  for (const fs::path& file : fs::directory_iterator(cache.path / "opencl"))
    fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_EQ(open({}, cache.path)->tuned({1, 2}), std::nullopt);
}

TEST_F(OpenClDriver, ACacheThatCannotBeWrittenIsOnlyAProblem) {
  const TemporaryFolder folder;
  std::ofstream(folder.path / "file") << "in the way";
  const auto driver = open({}, folder.path / "file");
  driver->keep_tuned({1, 2}, 5);
  EXPECT_EQ(driver->tuned({1, 2}), 5);
  EXPECT_THAT(driver->cache_problem(), HasSubstr("cannot make the folder"));
}

}  // namespace
}  // namespace ulna::test
