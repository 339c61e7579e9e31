#pragma once

#include <iostream>
#include <memory>
#include <sstream>
#include <string>

#include "armnn/Utils.hpp"

namespace armnn {

std::string LevelToString(LogSeverity level);
/// The reverse, in any case of letters, or from the level's digit.
LogSeverity StringToLogLevel(std::string name);

void SetLogFilter(LogSeverity lowest);
void SetAllLoggingSinks(bool toStandardOutput, bool toDebugOutput, bool coloured);

/// Takes lines, without their ends, from one thread at a time.
class LogSink {
 public:
  virtual ~LogSink() = default;
  virtual void Consume(const std::string& line) = 0;
};

class StandardOutputSink : public LogSink {
 public:
  void Consume(const std::string& line) override { std::cout << line << std::endl; }
};

/// Collects a line, and logs it when it ends. It costs next to nothing if its level is off.
class ScopedRecord {
 public:
  explicit ScopedRecord(LogSeverity level);
  ScopedRecord(ScopedRecord&&) noexcept = default;
  ~ScopedRecord();

  template <class T>
  ScopedRecord& operator<<(const T& value) {
    if (line_) *line_ << value;
    return *this;
  }

 private:
  LogSeverity level_;
  std::unique_ptr<std::ostringstream> line_;
};

namespace detail {

void EnableLog(LogSeverity level, bool enabled);
void AddLogSink(LogSeverity level, std::shared_ptr<LogSink> sink);
void RemoveLogSinks(LogSeverity level);

}  // namespace detail

/// The settings of one level.
template <LogSeverity Level>
class SimpleLogger {
 public:
  static SimpleLogger& Get() {
    static SimpleLogger stateless;
    return stateless;
  }

  void Enable(bool enabled = true) { detail::EnableLog(Level, enabled); }
  void AddSink(std::shared_ptr<LogSink> sink) { detail::AddLogSink(Level, std::move(sink)); }
  void RemoveAllSinks() { detail::RemoveLogSinks(Level); }
  ScopedRecord StartNewRecord() { return ScopedRecord(Level); }
};

enum class BoostLogSeverityMapping { trace, debug, info, warning, error, fatal };

constexpr LogSeverity ConvertLogSeverity(BoostLogSeverityMapping level) { return static_cast<LogSeverity>(level); }

}  // namespace armnn

/// As in `ARMNN_LOG(warning) << "text"`.
#define ARMNN_LOG(level) \
  armnn::ScopedRecord { armnn::ConvertLogSeverity(armnn::BoostLogSeverityMapping::level) }
