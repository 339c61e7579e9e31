#include "backends/weight_cache.hpp"
#include "core/stopwatch.hpp"
#include "core/subnormals.hpp"
#include "graph/ops/control.hpp"
#include "passes/optimize.hpp"
#include "runtime/api.hpp"
#include "runtime/warnings.hpp"
#include "runtime/weight_sources.hpp"

namespace ulna {
namespace {

constexpr std::size_t kMostObstaclesListed = 20;

void refuse(const std::vector<std::string>& obstacles) {
  if (!obstacles.empty()) throw Obstacles(list_obstacles(obstacles, kMostObstaclesListed), obstacles);
}

/// Sorts the graph and its sub-graphs, and lists the nodes in them that were not imported.
void sort_and_find_obstacles(Graph& graph, bool always_runs, std::vector<std::string>& obstacles) {
  graph.sort();
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.node(id);
    if (const auto* opaque = node.op.as<Opaque>()) {
      if (opaque->cause == Opaque::Cause::Unsupported || (opaque->cause == Opaque::Cause::Invalid && always_runs)) {
        obstacles.push_back(fmt::format("{}: {}", describe(node), opaque->reason));
      }
    }
    graph.edit_bodies(id, [&](Graph& body) { sort_and_find_obstacles(body, false, obstacles); });
  }
}

void fix_input_shapes(Graph& graph, const Entry& entry, const Options& options) {
  for (const auto& [name, sizes] : options.shapes) {
    const auto found = std::ranges::find(entry.input_names, name);
    require(found != entry.input_names.end(), "a shape is given for {}, but no input has that name", quote(name));
    const ValueId input = graph.inputs()[found - entry.input_names.begin()];
    const TensorType& declared = graph.type(input);
    const Shape shape = sizes;
    require(is_known(shape) && (!declared.ranked || declared.rank() == shape.size()),
            "input {} is {}, and cannot take the shape {}", quote(name), declared, shape);
    graph.set_input_shape(input, shape);
  }
}

void require_tensors(const Graph& graph, std::span<const ValueId> values, std::span<const std::string> names) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    require(graph.type(values[i]).is_tensor(),
            "{} is a {}, but a caller can pass and receive only tensors. Export the model with tensors at its ends",
            quote(names[i]), graph.type(values[i]));
  }
}

/// Nodes are lowered during a run, where a subnormal scale or bound is 0. A backend must see the same when it takes
/// them.
Schedule place_as_in_a_run(Graph graph, Program::Impl& program) {
  const FlushSubnormals flush(program.flushes_subnormals);
  return make_schedule(std::make_shared<const Graph>(std::move(graph)), program.context);
}

std::shared_ptr<const Program::Impl> make_program(const Model::Impl& model, const Entry& entry, const Options& options,
                                                  FunctionRef<Backends()> make) {
  require(options.threads >= 0 && options.threads <= kMaxThreads, "the number of threads is {}, but must be 0 to {}",
          options.threads, kMaxThreads);
  auto program = std::make_shared<Program::Impl>();
  Stopwatch stopwatch;
  program->phases = {{"read and import", model.import_ms}};
  const auto end_phase = [&](std::string_view name) { program->phases.emplace_back(name, stopwatch.lap_ms()); };
  program->prefix = model.prefix;
  program->options = options;
  program->options.opencl.progress = {};
  program->variables = model.data.variables;
  program->budget = model.budget;
  const ProgramCall call(*program);
  program->backends = make();
  program->flushes_subnormals = program->backends.list[0]->name() != "ref";
  program->pool = std::make_unique<ThreadPool>(plan_threads(options.threads, options.cpus));
  for (const auto& backend : program->backends.list) program->context.backends.push_back(backend.get());
  program->context.allows_fallback = options.fallback;
  end_phase("start the backends");

  Graph graph = entry.graph;
  const std::vector<std::string>& output_names = options.outputs.empty() ? entry.output_names : options.outputs;
  if (!options.outputs.empty()) choose_outputs(graph, entry, options.outputs);
  fix_input_shapes(graph, entry, options);
  std::vector<std::string>& obstacles = program->context.obstacles;
  sort_and_find_obstacles(graph, true, obstacles);
  if (!obstacles.empty() && !options.fallback) {
    // What the listed backends lack is told at the same time.
    if (options.optimize) optimize(graph);
    place_as_in_a_run(graph, *program);
  }
  refuse(obstacles);
  require_tensors(graph, graph.inputs(), entry.input_names);
  require_tensors(graph, graph.outputs(), output_names);
  if (!options.shapes.empty()) graph.infer_shapes();

  // Scales are taken before the rewrites, which are free to give an output's bytes another type.
  program->inputs = model.describe(graph, graph.inputs(), entry.input_names);
  program->outputs = model.describe(graph, graph.outputs(), output_names);
  if (options.optimize) optimize(graph);
  const std::vector<TensorInfo> inferred = model.describe(graph, graph.outputs(), output_names);
  for (std::size_t i = 0; i < inferred.size(); ++i) program->outputs[i].shape = inferred[i].shape;
  end_phase("rewrite");

  program->schedule = place_as_in_a_run(std::move(graph), *program);
  refuse(obstacles);
  end_phase("place");
  prepare_weight_store(model, options, *program);
  if (!options.cache.empty()) end_phase("open the cache");
  return program;
}

void list_nodes(const Schedule& schedule, const Backends& backends, std::vector<NodeInfo>& infos) {
  for (const Stage& stage : schedule.stages) {
    for (const Schedule& body : stage.bodies) list_nodes(body, backends, infos);
    for (NodeId id = 0; stage.planned && id < stage.planned->graph.node_count(); ++id) {
      const NodePlacement& placement = stage.planned->placements[id];
      const Node& node = stage.planned->graph.node(id);
      if (!placement.is_backends()) continue;
      infos.push_back({.name = node.sources.empty() ? "" : node.sources[0]->name,
                       .op = std::string(node.op.name()),
                       .backend = std::string(placement.backend->name()),
                       .fallback_reason = backends.fallback_reason(placement)});
    }
  }
}

}  // namespace

void choose_outputs(Graph& graph, const Entry& entry, const std::vector<std::string>& names) {
  std::vector<ValueId> outputs;
  for (const std::string& name : names) {
    const auto found = entry.tensors.find(name);
    require(found != entry.tensors.end(), "no tensor is named {}", quote(name));
    outputs.push_back(found->second);
  }
  graph.set_outputs(std::move(outputs));
}

std::string list_obstacles(const std::vector<std::string>& obstacles, std::size_t most) {
  if (obstacles.size() == 1) return obstacles[0];
  std::string text = fmt::format("{} nodes cannot run:", obstacles.size());
  for (std::size_t i = 0; i < std::min(obstacles.size(), most); ++i) text += "\n  " + obstacles[i];
  if (obstacles.size() > most)
    text += fmt::format("\n  and {} more, which `ulna inspect` lists", obstacles.size() - most);
  return text;
}

Program compile(const Model& model, const Options& options) {
  Program program = compile(model, options, [&] { return make_backends(options); });
  log_compiled(program, options);
  return program;
}

Program compile(const Model& model, const Options& options, FunctionRef<Backends()> make) {
  const Entry& entry = model.impl().entry(options.entry);
  try {
    return Program(make_program(model.impl(), entry, options, make));
  } catch (const Obstacles& obstacles) {
    throw Obstacles(model.impl().prefix + obstacles.what(), obstacles.all());
  } catch (const Error& error) {
    fail("{}{}", model.impl().prefix, error.what());
  }
}

const std::vector<TensorInfo>& Program::inputs() const { return impl_->inputs; }

const std::vector<TensorInfo>& Program::outputs() const { return impl_->outputs; }

int Program::threads() const { return impl_->pool->size(); }

std::string Program::cache_problem() const { return impl_->cache_problem(); }

std::string Program::Impl::cache_problem() const {
  const WeightCache* cache = weights.cache();
  std::string problem = cache != nullptr ? cache->problem() : "";
  for (const auto& backend : backends.list) {
    if (problem.empty()) problem = backend->cache_problem();
  }
  return problem;
}

std::string Program::device() const {
  const Backend* backend = impl_->backends.on_device();
  return backend != nullptr ? backend->device_name() : "";
}

std::string Program::missing_backends() const { return impl_->backends.missing; }

Precision Program::precision() const { return impl_->backends.list[0]->precision(); }

std::vector<NodeInfo> Program::nodes() const {
  std::vector<NodeInfo> infos;
  list_nodes(impl_->schedule, impl_->backends, infos);
  return infos;
}

}  // namespace ulna
