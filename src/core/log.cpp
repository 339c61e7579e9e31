#include "core/log.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <memory>

#include "core/os/mutex.hpp"

namespace ulna {
namespace {

std::atomic<LogLevel> lowest_level = LogLevel::Warning;

struct SharedSink {
  os::Mutex mutex;
  std::shared_ptr<const LogSink> sink;
};

/// It is never destroyed, since threads may still log while the process ends.
SharedSink& shared_sink() {
  static auto* const shared = new SharedSink;
  return *shared;
}

std::shared_ptr<const LogSink> current_sink() {
  const std::scoped_lock lock(shared_sink().mutex);
  return shared_sink().sink;
}

}  // namespace

void set_log_level(LogLevel lowest) { lowest_level = lowest; }

void set_log_sink(LogSink sink) {
  // The old one is destroyed after the lock is given back.
  auto other = sink ? std::make_shared<const LogSink>(std::move(sink)) : nullptr;
  const std::scoped_lock lock(shared_sink().mutex);
  shared_sink().sink.swap(other);
}

bool is_logged(LogLevel level) { return level >= lowest_level.load(std::memory_order_relaxed); }

void write_log(LogLevel level, fmt::string_view format, fmt::format_args args) {
  const std::string message = fmt::vformat(format, args);
  if (const auto sink = current_sink()) {
    (*sink)(level, message);
  } else {
    constexpr std::array kNames = {"debug", "info", "warning"};
    std::fprintf(stderr, "ulna: %s: %s\n", kNames.at(static_cast<std::size_t>(level)), message.c_str());
  }
}

}  // namespace ulna
