// Living with the interpreter: its lock, its signals, its log and its exit.
//
// An exiting Python unwinds any daemon thread that asks for the lock, which would run our destructors without it and
// then abort. So the lock is taken, and Python code is called, only through what is here. Such a thread then sleeps
// until the process ends.
#pragma once

#include <nanobind/nanobind.h>

#include <cfenv>
#include <chrono>
#include <string_view>

namespace ulna::python {

namespace nb = nanobind;

/// Called once, as the module is imported.
void join_interpreter();

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// For a call back into Python, from inside a WithoutGil. It also turns off a run's flushing of subnormals.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  PyGILState_STATE state_;
  std::fenv_t float_mode_;
};

/// Takes over what a function of Python's C API returned, or throws its exception.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Bytes that are not UTF-8 are escaped, so that it can be printed.
nb::object to_message(std::string_view text);

nb::object import_module(const char* name);

nb::object call_with_tuple(nb::handle function, const nb::tuple& arguments);

template <class... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
  return call_with_tuple(function, nb::make_tuple(arguments...));
}

/// Hands the library's messages to `logging`. They wait for this, so that a run need not queue for the GIL to log, and
/// a handler's KeyboardInterrupt has somewhere to go.
void deliver_log();

/// The result of `work`, which runs without the GIL.
template <class Work>
auto without_gil(const Work& work) {
  auto result = [&] {
    const WithoutGil released;
    return work();
  }();
  deliver_log();
  return result;
}

/// Gives Python's signal handlers a turn now and then during a long run.
class SignalWatch {
 public:
  void start();

  /// Called without the GIL, and cheap. Throws what a handler raises, such as KeyboardInterrupt.
  void poll();

 private:
  std::chrono::nanoseconds due_{};
};

}  // namespace ulna::python
