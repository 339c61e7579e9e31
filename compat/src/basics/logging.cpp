#include "armnn/Logging.hpp"

#include <strings.h>

#include <atomic>
#include <cstdio>
#include <mutex>

#include "armnn/Version.hpp"
#include "basics/text.hpp"
#include "ulna/log.hpp"

namespace armnn {
namespace {

constexpr int kLevels = static_cast<int>(LogSeverity::Fatal) + 1;

class StandardErrorSink : public LogSink {
  void Consume(const std::string& line) override { std::fprintf(stderr, "%s\n", line.c_str()); }
};

std::atomic<bool> is_enabled[kLevels] = {false, false, false, true, true, true};

struct Sinks {
  Sinks() { of_level.fill({std::make_shared<StandardErrorSink>()}); }
  /// A sink may log.
  std::recursive_mutex mutex;
  std::array<std::vector<std::shared_ptr<LogSink>>, kLevels> of_level;
};

/// It is never destroyed, since the destructors of static objects may log.
Sinks& sinks() {
  static auto* const shared = new Sinks;
  return *shared;
}

int index_of(LogSeverity level) { return std::clamp(static_cast<int>(level), 0, kLevels - 1); }

}  // namespace

std::string LevelToString(LogSeverity level) {
  return detail::NameAt(level, {"Trace", "Debug", "Info", "Warning", "Error", "Fatal"});
}

LogSeverity StringToLogLevel(std::string name) {
  for (int i = 0; i < kLevels; ++i) {
    const auto level = static_cast<LogSeverity>(i);
    if (name == std::to_string(i) || strcasecmp(name.c_str(), LevelToString(level).c_str()) == 0) return level;
  }
  ulna::compat::fail(ulna::compat::quote(name),
                     " is no level of the log. Use trace, debug, info, warning, error or fatal");
}

void detail::EnableLog(LogSeverity level, bool enabled) { is_enabled[index_of(level)] = enabled; }

void detail::AddLogSink(LogSeverity level, std::shared_ptr<LogSink> sink) {
  const std::scoped_lock lock(sinks().mutex);
  if (sink) sinks().of_level[index_of(level)].push_back(std::move(sink));
}

void detail::RemoveLogSinks(LogSeverity level) {
  const std::scoped_lock lock(sinks().mutex);
  sinks().of_level[index_of(level)].clear();
}

void SetLogFilter(LogSeverity lowest) {
  for (int i = 0; i < kLevels; ++i) is_enabled[i] = i >= static_cast<int>(lowest);
  // Ulna's notes are not among the lines that Arm NN has at the level Info, so they go one level down.
  ulna::set_log_level(lowest <= LogSeverity::Debug     ? ulna::LogLevel::Debug
                      : lowest <= LogSeverity::Warning ? ulna::LogLevel::Warning
                                                       : ulna::LogLevel::Off);
}

void SetAllLoggingSinks(bool toStandardOutput, bool toDebugOutput, bool /*coloured*/) {
  std::vector<std::shared_ptr<LogSink>> chosen;
  if (toStandardOutput) chosen.push_back(std::make_shared<StandardOutputSink>());
  if (toDebugOutput && !toStandardOutput) chosen.push_back(std::make_shared<StandardErrorSink>());
  ulna::set_log_sink([](ulna::LogLevel level, std::string_view message) {
    ScopedRecord(level == ulna::LogLevel::Warning ? LogSeverity::Warning : LogSeverity::Debug) << message;
  });
  const std::scoped_lock lock(sinks().mutex);
  sinks().of_level.fill(chosen);
}

void ConfigureLogging(bool toStandardOutput, bool toDebugOutput, LogSeverity lowest) {
  SetAllLoggingSinks(toStandardOutput, toDebugOutput, false);
  SetLogFilter(lowest);
}

ScopedRecord::ScopedRecord(LogSeverity level) : level_(level) {
  if (!is_enabled[index_of(level)].load(std::memory_order_relaxed)) return;
  line_ = std::make_unique<std::ostringstream>();
  *line_ << LevelToString(level) << ": ";
}

ScopedRecord::~ScopedRecord() {
  if (!line_) return;
  const std::scoped_lock lock(sinks().mutex);
  for (const auto& sink : std::vector(sinks().of_level[index_of(level_)])) sink->Consume(line_->str());
}

bool NeonDetected() {
#ifdef __aarch64__
  return true;
#else
  return false;
#endif
}

const std::string GetVersion() { return ARMNN_VERSION; }

}  // namespace armnn
