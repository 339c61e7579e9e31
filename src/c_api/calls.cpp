#include "c_api/calls.hpp"

#include <utility>

#include "core/limits.hpp"

namespace ulna::c {
namespace {

static_assert(ULNA_BOOL == static_cast<int>(DType::Bool) && ULNA_LOG_OFF == static_cast<int>(LogLevel::Off) &&
              ULNA_PRECISION_BF16 == static_cast<int>(Precision::BFloat16));

thread_local std::string message_text;
/// Points into `message_text`, or to a literal.
thread_local const char* message = "";

ulna_status out_of_memory() noexcept {
  message = "out of memory";
  return ULNA_OUT_OF_MEMORY;
}

ulna_status failure(ulna_status status, const char* text) noexcept {
  try {
    message_text = std::string(text);  // By way of a copy, since `text` may be the last message.
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
  message = message_text.c_str();
  return status;
}

}  // namespace

ulna_status guarded(FunctionRef<void()> work) noexcept {
  try {
    work();
    return ULNA_OK;
  } catch (const InvalidArgument& error) {
    return failure(ULNA_INVALID_ARGUMENT, error.what());
  } catch (const Cancelled& error) {
    return failure(ULNA_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return failure(ULNA_ERROR, error.what());
  } catch (...) {
    return failure(ULNA_ERROR, "a callback threw an exception");
  }
}

void call_back(FunctionRef<ulna_status()> function) {
  // The thread's last message must outlast a call that succeeds, and must not be taken for this one's.
  const char* const silent = "its function failed, and gave no message. Return ulna_fail(message)";
  const char* const before = std::exchange(message, silent);
  if (function() != ULNA_OK) fail("{}", message);
  if (message == silent) message = before;
}

std::vector<std::int64_t> shape_from(const std::int64_t* shape, std::size_t rank) {
  if (rank > kMaxRank) throw InvalidArgument(fmt::format("the rank is {}, but the limit is {}", rank, kMaxRank));
  const std::span sizes = list_of(shape, rank, "shape");
  return {sizes.begin(), sizes.end()};
}

}  // namespace ulna::c

using namespace ulna::c;

const char* ulna_error_message() { return message; }

ulna_status ulna_fail(const char* text) { return failure(ULNA_ERROR, text != nullptr ? text : ""); }

const char* ulna_version() { return ulna::version().data(); }

ulna_status ulna_set_log(ulna_log_level lowest, ulna_log_sink sink, void* context) {
  return guarded([&] {
    ulna::set_log_level(enum_of(lowest, ulna::LogLevel::Off, "log level"));
    const auto write = [sink, context](ulna::LogLevel level, std::string_view text) {
      sink(static_cast<ulna_log_level>(level), std::string(text).c_str(), context);
    };
    ulna::set_log_sink(sink != nullptr ? ulna::LogSink(write) : nullptr);
  });
}
