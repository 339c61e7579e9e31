// A call whose arrays are just as the model takes them stays in C++. Any other goes through _arrays.Fitter first, which
// converts it or says what is wrong.
#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "arrays.hpp"
#include "bindings.hpp"
#include "runtime/runner.hpp"
#include "values.hpp"

namespace ulna::python {
namespace {

bool fits(const Tensor& tensor, const TensorInfo& info) {
  const auto allows = [](const Dimension& dimension, std::int64_t size) {
    return dimension.dynamic || dimension.size == size;
  };
  return tensor && (!info.shape || std::ranges::equal(*info.shape, tensor.shape(), allows));
}

/// Copying such a result takes 0.2 us less than allocating a tensor for it and handing that over (AMD Zen 5).
bool is_small(const Tensor& tensor) { return tensor.byte_size() <= 512; }

/// The inputs or the outputs of one call.
class Arguments {
 public:
  Arguments(const std::vector<TensorInfo>& infos, Access access)
      : infos_(infos),
        access_(access),
        names_(to_tuple(infos, [](const TensorInfo& info) { return to_text(info.name); })),
        arrays_(infos.size()),
        tensors_(infos.size()) {}

  /// False unless every one can be used where it lies. An output may be None.
  bool borrow(nb::handle given) {
    PyObject* const all = given.ptr();
    const Py_ssize_t count = std::ssize(infos_);
    if (PyList_CheckExact(all)) {
      return PyList_Size(all) == count && borrow_each([&](Py_ssize_t i) { return PyList_GetItem(all, i); });
    }
    if (PyTuple_CheckExact(all)) {
      return PyTuple_Size(all) == count && borrow_each([&](Py_ssize_t i) { return PyTuple_GetItem(all, i); });
    }
    if (PyDict_CheckExact(all)) {
      const auto by_name = [&](Py_ssize_t i) { return PyDict_GetItem(all, PyTuple_GetItem(names_.ptr(), i)); };
      return PyDict_Size(all) == count && borrow_each(by_name);
    }
    return count == 1 && borrow_each([&](Py_ssize_t) { return all; });
  }

  /// For what the Fitter returned, which another thread of the caller's may have changed since.
  void borrow_fitted(nb::handle fitted) {
    if (!borrow(fitted)) throw Error("an array was changed while it was being passed. Leave it alone during a run");
  }

  /// Lets go of all but the small tensors of its own, which the next run can fill again.
  void clear() {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (arrays_[i].is_valid() || !is_small(tensors_[i])) tensors_[i] = {};
      arrays_[i].reset();
    }
  }

  std::span<Tensor> tensors() { return tensors_; }

  /// The outputs of a run: the caller's own arrays, and new ones for the rest.
  nb::list take_results(nb::handle fitter) {
    nb::list results;
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (!arrays_[i].is_valid()) {
        results.append(is_small(tensors_[i]) ? copy_to_array(tensors_[i]) : to_array(std::exchange(tensors_[i], {})));
        continue;
      }
      const Tensor given = borrow_array(arrays_[i], infos_[i].dtype, access_);
      if (given.data() != tensors_[i].data() || given.shape() != tensors_[i].shape()) {
        call(fitter.attr("refuse_replaced"), i, arrays_[i], to_tuple(tensors_[i].shape()));
      }
      results.append(arrays_[i]);
    }
    return results;
  }

 private:
  template <class Get>
  bool borrow_each(const Get& get) {
    for (std::size_t i = 0; i < infos_.size(); ++i) {
      arrays_[i] = nb::borrow(get(static_cast<Py_ssize_t>(i)));
      tensors_[i] = arrays_[i].is_valid() ? borrow_array(arrays_[i], infos_[i].dtype, access_) : Tensor();
      if (!arrays_[i].is_valid()) return false;
      if (access_ == Access::Write && arrays_[i].is_none()) {
        arrays_[i].reset();
      } else if (!fits(tensors_[i], infos_[i])) {
        return false;
      }
    }
    return true;
  }

  const std::vector<TensorInfo>& infos_;
  Access access_;
  nb::tuple names_;
  /// They keep the tensors' elements alive, whatever happens to the caller's list meanwhile.
  std::vector<nb::object> arrays_;
  std::vector<Tensor> tensors_;
};

/// A Runner that takes Python's values. The GIL guards all but the run itself.
class Caller {
 public:
  Caller(const Program& program, nb::object fitter)
      : program_(program),
        fitter_(std::move(fitter)),
        runner_(without_gil([&] { return Runner(program); })),
        inputs_(program_.inputs(), Access::Read),
        outputs_(program_.outputs(), Access::Write) {
    runner_.cancel_when([this] {
      signals_.poll();
      return is_cancelled_.load(std::memory_order_relaxed);
    });
  }

  nb::object run(nb::handle inputs, nb::handle out) {
    const Turn turn(*this);
    if (!inputs_.borrow(inputs)) inputs_.borrow_fitted(call(fitter_.attr("fit_inputs"), inputs));
    const bool is_staged = !out.is_none() && !outputs_.borrow(out);
    nb::object plan;
    if (is_staged) {
      plan = call(fitter_.attr("stage_outputs"), out);
      outputs_.borrow_fitted(plan.attr("arrays"));
    }
    signals_.start();
    {
      const WithoutGil released;
      runner_.run(inputs_.tensors(), outputs_.tensors());
    }
    deliver_log();
    nb::object results = outputs_.take_results(fitter_);
    return is_staged ? call(plan.attr("deliver"), results) : results;
  }

  void reset() {
    require_idle();
    runner_.reset();
  }

  void reset_variable(int variable) {
    require_idle();
    runner_.impl().executor.reset_variable(variable);
  }

  void copy_variable(int variable, Caller& source) {
    require_idle();
    source.require_idle();
    runner_.impl().executor.copy_variable(variable, source.runner_.impl().executor);
  }

  void cancel() { is_cancelled_ = true; }

  bool is_busy() const { return is_busy_; }

 private:
  class Turn {
   public:
    explicit Turn(Caller& caller) : caller_(caller) {
      caller.require_idle();
      caller.is_busy_ = true;
      caller.is_cancelled_.store(false, std::memory_order_relaxed);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      caller_.inputs_.clear();
      caller_.outputs_.clear();
      caller_.is_busy_ = false;
    }

   private:
    Caller& caller_;
  };

  void require_idle() const {
    if (is_busy_) {
      throw Error("this Runner is in the middle of a run. Give each thread a Runner of its own, or call Program.run");
    }
  }

  Program program_;
  nb::object fitter_;
  Runner runner_;
  Arguments inputs_;
  Arguments outputs_;
  SignalWatch signals_;
  std::atomic<bool> is_cancelled_ = false;
  bool is_busy_ = false;
};

/// It grows to the most calls that were ever under way at once. The GIL guards it, so a fork leaves no lock held.
class CallerPool {
 public:
  CallerPool(Program program, nb::object fitter) : program_(std::move(program)), fitter_(std::move(fitter)) {}
  CallerPool(const CallerPool&) = delete;
  CallerPool& operator=(const CallerPool&) = delete;

  nb::object run(nb::handle inputs, nb::handle out) {
    Caller& caller = idle_caller();
    caller.reset();
    return caller.run(inputs, out);
  }

 private:
  Caller& idle_caller() {
    for (const std::unique_ptr<Caller>& caller : callers_) {
      if (!caller->is_busy()) return *caller;
    }
    auto fresh = std::make_unique<Caller>(program_, fitter_);
    return *callers_.emplace_back(std::move(fresh));
  }

  Program program_;
  nb::object fitter_;
  std::vector<std::unique_ptr<Caller>> callers_;
};

constexpr const char* kProgramRun = R"(Runs the model from its initial state. Any number of threads may call it at once.

`inputs` is a list in the model's order, a dict by name, or one array. The result is a list of new arrays.
`out` gives arrays to write into, in the same ways; one that is None or left out of the dict is allocated.)";

constexpr const char* kRunnerRun = "Like Program.run, but from the state that the last run left.";

}  // namespace

void bind_running(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<CallerPool>(module, "CallerPool")
      .def(nb::init<Program, nb::object>())
      .def("run", &CallerPool::run, "inputs"_a.none(), "out"_a = nb::none(), kProgramRun);
  nb::class_<Caller>(module, "Caller")
      .def(nb::init<const Program&, nb::object>())
      .def("run", &Caller::run, "inputs"_a.none(), "out"_a = nb::none(), kRunnerRun)
      .def("reset", &Caller::reset, "Puts a stateful model back in its initial state.")
      .def("_reset_variable", &Caller::reset_variable)
      .def("_copy_variable", &Caller::copy_variable)
      .def("cancel", &Caller::cancel, "Makes the run that is under way, if there is one, raise Cancelled.");
}

}  // namespace ulna::python
