#include <ranges>

#include "c_api/calls.hpp"

using namespace ulna::c;

namespace {

ulna::Options& of(ulna_options* options) { return needed(options, "options")->compile; }

}  // namespace

ulna_status ulna_options_create(ulna_options** options) {
  return create(options, [] { return new ulna_options; });
}

void ulna_options_destroy(ulna_options* options) { delete options; }

ulna_status ulna_options_set_backends(ulna_options* options, const char* backends) {
  return guarded([&] {
    std::vector<std::string> names;
    for (const auto name : std::views::split(std::string_view(needed(backends, "backends")), ','))
      names.emplace_back(name.begin(), name.end());
    of(options).backends = std::move(names);
  });
}

ulna_status ulna_options_set_fallback(ulna_options* options, bool fallback) {
  return guarded([&] { of(options).fallback = fallback; });
}

ulna_status ulna_options_set_threads(ulna_options* options, int threads) {
  return guarded([&] { of(options).threads = threads; });
}

ulna_status ulna_options_set_limit(ulna_options* options, ulna_limit limit, int64_t value) {
  return guarded([&] {
    ulna::Limits& limits = needed(options, "options")->load.limits;
    switch (limit) {
      case ULNA_LIMIT_TENSOR_BYTES: limits.tensor_bytes = value; break;
      case ULNA_LIMIT_MEMORY_BYTES: limits.memory_bytes = value; break;
      case ULNA_LIMIT_NODES: limits.nodes = value; break;
      case ULNA_LIMIT_RANK: limits.rank = value; break;
      case ULNA_LIMIT_NESTING: limits.nesting = value; break;
      case ULNA_LIMIT_LOOP_TRIPS: limits.loop_trips = value; break;
      case ULNA_LIMIT_MILLISECONDS: limits.seconds = static_cast<double>(value) / 1000; break;
      default: throw InvalidArgument(fmt::format("there is no limit with the number {}", limit));
    }
  });
}

ulna_status ulna_options_set_cpus(ulna_options* options, const int* cpus, size_t count) {
  return guarded([&] {
    const std::span list = list_of(cpus, count, "cpus");
    of(options).cpus.assign(list.begin(), list.end());
  });
}

ulna_status ulna_options_set_precision(ulna_options* options, ulna_precision precision) {
  return guarded([&] { of(options).precision = enum_of(precision, ulna::Precision::BFloat16, "precision"); });
}

ulna_status ulna_options_set_cache(ulna_options* options, const char* folder) {
  return guarded([&] { of(options).cache = needed(folder, "folder"); });
}

ulna_status ulna_options_set_opencl_device(ulna_options* options, const char* device) {
  return guarded([&] { of(options).opencl.device = needed(device, "device"); });
}

ulna_status ulna_options_set_entry(ulna_options* options, const char* entry) {
  return guarded([&] { of(options).entry = needed(entry, "entry"); });
}

ulna_status ulna_options_set_shape(ulna_options* options, const char* input, const int64_t* shape, size_t rank) {
  return guarded([&] { of(options).shapes.insert_or_assign(needed(input, "input"), shape_from(shape, rank)); });
}

ulna_status ulna_options_add_output(ulna_options* options, const char* name) {
  return guarded([&] { of(options).outputs.emplace_back(needed(name, "name")); });
}
