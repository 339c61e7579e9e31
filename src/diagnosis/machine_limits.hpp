// Measures what a backend can reach at best, by running Ulna's own kernels on large, regular tensors.
#pragma once

#include "diagnosis/work.hpp"
#include "ulna/profile.hpp"

namespace ulna::diagnosis {

/// Bandwidths go up to a working set of `most_bytes`, or as far as is needed to leave any cache.
Profile::Limits measure_limits(const std::string& backend, Options options, bool with_bytes, Index most_bytes);

double least_compute_ms(const Profile::Limits& limits, const Work& work);

/// Activations may still be in a cache. Weights come from wherever `all_weight_bytes`, those of a whole run, fit.
double least_memory_ms(const Profile::Limits& limits, const Work& work, Index all_weight_bytes);

}  // namespace ulna::diagnosis
