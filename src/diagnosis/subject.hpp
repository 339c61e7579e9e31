#pragma once

#include "diagnosis/layers.hpp"
#include "runtime/api.hpp"

namespace ulna::diagnosis {

using MakeBackends = FunctionRef<Backends(const Options&)>;

/// A model and its inputs, to be run with its layers laid open.
class Subject {
 public:
  /// Takes the entry and the outputs from `options`.
  Subject(const Model& model, const Options& options, std::vector<Tensor> inputs);

  const Entry& entry() const { return entry_; }
  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  /// -1 for an output that is an input or a constant.
  int layer_of_output(std::size_t output) const;

  /// Each of these is a first run. The results are in the order of the values.
  std::vector<Tensor> run(const std::vector<ValueId>& values, const Options& options, MakeBackends make) const;
  std::vector<Tensor> run_layers(const Options& options, MakeBackends make) const;
  /// Every layer reads `fed`, by layer, in place of the others' results.
  std::vector<Tensor> run_isolated(const std::vector<Tensor>& fed, const Options& options, MakeBackends make) const;

 private:
  std::vector<Tensor> run_entry(Entry entry, const std::vector<Tensor>& inputs, Options options,
                                MakeBackends make) const;
  std::vector<ValueId> layer_values() const;

  Model model_;
  Entry entry_;
  std::vector<Layer> layers_;
  std::vector<Tensor> inputs_;
};

}  // namespace ulna::diagnosis
