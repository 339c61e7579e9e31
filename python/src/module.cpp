#include "bindings.hpp"
#include "ulna/ulna.hpp"
#include "values.hpp"

namespace ulna::python {
namespace {

/// nb::exception would lose a message that is not UTF-8.
template <class Thrown>
nb::handle bind_exception(nb::module_& module, const char* name, nb::handle base, const char* doc) {
  const std::string public_name = std::string("ulna.") + name;
  const nb::handle type = checked(PyErr_NewExceptionWithDoc(public_name.c_str(), doc, base.ptr(), nullptr)).release();
  module.attr(name) = type;
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Thrown& error) {
      PyErr_SetObject(static_cast<PyObject*>(python_type), to_message(error.what()).ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
  return type;
}

}  // namespace
}  // namespace ulna::python

NB_MODULE(_core, module) {
  using namespace ulna::python;
  join_interpreter();
  module.attr("version") = to_text(ulna::version());
  const nb::handle error = bind_exception<ulna::Error>(module, "Error", PyExc_RuntimeError,
                                                       "All that Ulna refuses or fails to do, with cause and remedy.");
  bind_exception<ulna::Cancelled>(module, "Cancelled", error, "A run was stopped by Runner.cancel.");
  bind_values(module);
  bind_models(module);
  bind_running(module);
  bind_diagnoses(module);
  bind_descriptions(module);
}
