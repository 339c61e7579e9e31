// Divides a graph between the host and a device.
#pragma once

#include "runtime/placement.hpp"

namespace ulna {

/// Gives `cpu` the small islands of cheap nodes that the device took, where it can run them.
void recall_cheap_islands(const Graph& graph, const Backend& cpu, std::span<NodePlacement> placements);

/// Sets NodePlacement::on_device. Shape arithmetic that only the host reads moves to one of `backends` there.
/// Copies that lead straight from inputs to outputs are the host's, unless the device is preferred with no fallback.
void choose_sides(const Graph& graph, std::span<const Backend* const> backends, bool allows_fallback,
                  std::span<NodePlacement> placements);

}  // namespace ulna
