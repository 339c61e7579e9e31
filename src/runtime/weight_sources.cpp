#include "runtime/weight_sources.hpp"

#include "backends/cpu/isa.hpp"
#include "backends/weight_cache.hpp"
#include "core/os/build.hpp"
#include "core/os/processor.hpp"

namespace ulna {
namespace {

using Constants = std::vector<std::span<const std::byte>>;

void for_each_graph(const Schedule& schedule, FunctionRef<void(const Graph&)> visit) {
  for (const Stage& stage : schedule.stages) {
    if (stage.planned) visit(stage.planned->graph);
    for (const Schedule& body : stage.bodies) for_each_graph(body, visit);
  }
}

Constants constants_among(const Graph& graph, std::span<const ValueId> values) {
  Constants constants;
  for (const ValueId id : values) {
    const Tensor* constant = graph.constant(id);
    if (constant != nullptr)
      constants.emplace_back(static_cast<const std::byte*>(constant->data()), constant->byte_size());
  }
  return constants;
}

void add_sources(const Graph& graph, WeightStore& store) {
  for (ValueId id = 0; id < graph.value_count(); ++id) {
    if (graph.constant(id) == nullptr) continue;
    store.add_source(graph.constant(id)->data(), constants_among(graph, {&id, 1}));
    if (graph.type(id).quant) store.add_source(graph.type(id).quant.get(), {});
  }
  for (const Node& node : graph.nodes()) store.add_source(&node, constants_among(graph, node.inputs));
}

void add_list(Hasher& hasher, const auto& list) {
  hasher.add(std::ssize(list));
  for (const auto& item : list) hasher.add(item);
}

/// Sources are named by their places in the graph. This notices if a rewrite ever puts them in another order.
void add_wiring(Hasher& hasher, const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    hasher.add(node.op.name());
    add_list(hasher, node.inputs);
    for (const auto& source : node.sources) hasher.add(source->index);
  }
}

void add_options(Hasher& hasher, const Options& options) {
  // A new option stops this from compiling. Add it below, unless it can never change a graph or a layout.
  const auto& [backends, fallback, threads, shapes, entry, outputs, optimize, seed, cache, cpus, precision, winograd,
               opencl, allocator] = options;
  add_list(hasher, backends);
  add_list(hasher, outputs);
  add_list(hasher, cpus);
  hasher.add(entry);
  for (const bool flag : {fallback, optimize, winograd}) hasher.add(flag ? 1 : 0);
  hasher.add(static_cast<Index>(precision));
  for (const auto& [name, sizes] : shapes) {
    hasher.add(name);
    add_list(hasher, sizes);
  }
}

/// Tiles and blocks follow the processor's make and caches, and may follow the number of threads.
void add_machine(Hasher& hasher, const Program::Impl& program) {
  hasher.add(os::cpu_name());
  hasher.add(cpu::name_of(cpu::chosen_isa()));
  const os::CacheSizes caches = os::cache_sizes();
  for (const Index number : {caches.l1, caches.l2, caches.l3, Index{program.pool->size()}}) hasher.add(number);
}

std::unique_ptr<WeightCache> open_cache(const Model::Impl& model, const Options& options,
                                        const Program::Impl& program) {
  if (os::build_id().empty()) {
    return std::make_unique<WeightCache>("Ulna cannot tell its builds apart. Link it with --build-id");
  }
  if (model.data.files.empty())
    return std::make_unique<WeightCache>("a model that is built by hand has no file to be known by");
  // Every byte is read each time. Sizes and dates would be quicker, but images and copies can repeat them.
  Hasher hasher;
  const Team team(*program.pool);
  for (const SharedBytes& file : model.data.files) {
    hasher.add(digest_of(file.bytes, team, AfterReading::ReleaseMappedPages));
  }
  add_options(hasher, options);
  add_machine(hasher, program);
  // The build is not in the folder's name, so that a new one replaces the old one's files.
  const std::string folder = to_string(hasher.digest());
  hasher.add(os::build_id());
  for_each_graph(program.schedule, [&](const Graph& graph) { add_wiring(hasher, graph); });
  // Weights are packed as shapes are met, and by then the process may be in another folder.
  std::error_code error;
  const std::filesystem::path root = std::filesystem::absolute(options.cache, error);
  return std::make_unique<WeightCache>((error ? options.cache : root) / folder, hasher.digest());
}

}  // namespace

void prepare_weight_store(const Model::Impl& model, const Options& options, const Program::Impl& program) {
  for_each_graph(program.schedule, [&](const Graph& graph) { add_sources(graph, program.weights); });
  if (!options.cache.empty()) program.weights.set_cache(open_cache(model, options, program));
}

}  // namespace ulna
