#include "interpreter.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "ulna/log.hpp"

namespace ulna::python {
namespace {

using namespace std::chrono_literals;

/// Short for a person, but long against the 5 ms that it takes to get the GIL from a busy thread.
constexpr auto kSignalInterval = 50ms;
constexpr auto kLongestWaitAtExit = 2s;

struct Message {
  LogLevel level;
  std::string text;
  Message* earlier;
};

/// It has no lock, which a fork could leave held.
std::atomic<Message*> latest_message{nullptr};
std::atomic<int> threads_in_library{0};
std::atomic<bool> is_exiting{false};

[[noreturn]] void sleep_for_good() {
  for (;;) std::this_thread::sleep_for(1h);
}

/// For a call of Python's C API, which throws nothing but the unwinding of a thread at exit.
template <class Call>
auto or_sleep(const Call& call) {
  try {
    return call();
  } catch (...) {
    sleep_for_good();
  }
}

std::chrono::nanoseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// After a fork, both the kernel and Python make the thread that forked the main one.
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

/// The library's static objects are destroyed next, so daemon threads must stop using them.
void stop_threads_at_exit() {
  is_exiting = true;
  const auto deadline = coarse_now() + kLongestWaitAtExit;
  while (threads_in_library > 0 && coarse_now() < deadline) std::this_thread::sleep_for(1ms);
}

void keep_message(LogLevel level, std::string_view text) {
  auto* message = new Message{level, std::string(text), latest_message.load()};
  while (!latest_message.compare_exchange_weak(message->earlier, message)) {
  }
}

}  // namespace

void join_interpreter() {
  // A daemon thread never gives up its references, and that is no leak to tell a user about.
  nb::set_leak_warnings(false);
  Py_AtExit(stop_threads_at_exit);
  pthread_atfork(nullptr, nullptr, [] { threads_in_library = 0; });
  set_log_sink(keep_message);
  set_log_level(LogLevel::Debug);
}

WithoutGil::WithoutGil() {
  ++threads_in_library;
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  --threads_in_library;
  or_sleep([&] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() {
  --threads_in_library;
  // Python has forgotten a daemon thread's state by then.
  if (!Py_IsInitialized() && !is_main_thread()) sleep_for_good();
  state_ = or_sleep(PyGILState_Ensure);
  std::fegetenv(&float_mode_);
  std::fesetenv(FE_DFL_ENV);
}

WithGil::~WithGil() {
  std::fesetenv(&float_mode_);
  ++threads_in_library;
  PyGILState_Release(state_);
}

nb::object call_with_tuple(nb::handle function, const nb::tuple& arguments) {
  return checked(or_sleep([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); }));
}

void deliver_log() {
  if (latest_message.load(std::memory_order_relaxed) == nullptr) return;
  std::vector<std::unique_ptr<Message>> messages;
  for (Message* message = latest_message.exchange(nullptr); message != nullptr; message = message->earlier) {
    messages.emplace_back(message);
  }
  // Nothing can be imported for a finaliser that runs a model as Python exits.
  if (!Py_IsInitialized()) return;
  const nb::object logger = call(import_module("logging").attr("getLogger"), "ulna");
  for (; !messages.empty(); messages.pop_back()) {
    const LogLevel level = messages.back()->level;
    const char* method = level == LogLevel::Debug ? "debug" : level == LogLevel::Info ? "info" : "warning";
    call(logger.attr(method), to_message(messages.back()->text));
  }
}

nb::object to_message(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::object import_module(const char* name) {
  return checked(or_sleep([&] { return PyImport_ImportModule(name); }));
}

void SignalWatch::start() { due_ = coarse_now() + kSignalInterval; }

void SignalWatch::poll() {
  if (coarse_now() < due_) [[likely]] {
    return;
  }
  if (is_exiting || is_main_thread() || latest_message != nullptr) {
    const WithGil held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    deliver_log();
  }
  start();
}

}  // namespace ulna::python
