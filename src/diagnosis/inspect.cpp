#include "diagnosis/inspect.hpp"

#include <set>

#include "diagnosis/dry_run.hpp"
#include "diagnosis/named_sizes.hpp"

namespace ulna {
namespace {

class Census {
 public:
  explicit Census(Inspection& result) : result_(result) {}

  void count(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (const auto& source : node.sources) {
        if (seen_.insert(source.get()).second) ++result_.operators[source->op];
      }
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const Tensor* constant = graph.constant(node.inputs[i]);
        if (constant != nullptr && !node.op.is_shape_operand(i)) count(*constant);
      }
      for (const auto& body : node.bodies) count(*body);
    }
  }

 private:
  /// Scalars and int64 are settings and sizes, not what a model has learnt.
  void count(const Tensor& constant) {
    if (constant.size() < 2 || constant.dtype() == DType::Int64 || !seen_.insert(constant.data()).second) return;
    result_.parameters += constant.size();
    result_.parameter_bytes += static_cast<Index>(constant.byte_size());
  }

  Inspection& result_;
  std::set<const void*> seen_;
};

/// Adds a caveat for each input whose sizes are guessed.
std::optional<std::vector<TensorType>> types_to_plan_for(const std::vector<TensorInfo>& inputs,
                                                         const diagnosis::NamedSizes& sizes,
                                                         std::vector<std::string>& caveats) {
  std::vector<TensorType> types;
  for (const TensorInfo& input : inputs) {
    if (!input.shape) {
      caveats.push_back(
          fmt::format("nothing is planned, since input {} has no shape. Set one with --shape (Options::shapes)",
                      quote(input.name)));
      return std::nullopt;
    }
    const Shape shape = sizes.shape_for(*input.shape);
    if (std::ranges::any_of(*input.shape, [&](const Dimension& d) { return d.size < 0 && !sizes.sets(d); }))
      caveats.push_back(fmt::format("input {} is taken as {}. Set its sizes with --shape (Options::shapes)",
                                    quote(input.name), shape));
    types.emplace_back(input.dtype, shape);
  }
  return types;
}

void plan(const Program& program, const diagnosis::NamedSizes& sizes, Inspection& result) {
  result.inputs = program.inputs();
  result.outputs = program.outputs();
  result.nodes = program.nodes();
  const auto types = types_to_plan_for(program.inputs(), sizes, result.caveats);
  const bool is_guessed = !result.caveats.empty();
  try {
    if (types) diagnosis::add_needs(program.impl(), *types, result);
  } catch (const Error& error) {
    if (!is_guessed) throw;
    result.host = result.device = {};
    result.caveats.push_back(fmt::format("nothing is planned, since those sizes do not fit: {}", error.what()));
  }
}

}  // namespace

Inspection inspect(const Model& model, const Options& options) {
  return diagnosis::inspect(model, options, [&] { return compile(model, options); });
}

Inspection diagnosis::inspect(const Model& model, const Options& options, FunctionRef<Program()> compile) {
  Inspection result;
  result.inputs = model.inputs(options.entry);
  result.outputs = model.outputs(options.entry);
  Census(result).count(model.impl().entry(options.entry).graph);
  try {
    plan(compile(), NamedSizes(result.inputs, options), result);
  } catch (const Obstacles& obstacles) {
    result.obstacles = obstacles.all();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const std::string& prefix = model.impl().prefix;
    result.obstacles.emplace_back(message.substr(message.starts_with(prefix) ? prefix.size() : 0));
  }
  return result;
}

}  // namespace ulna
