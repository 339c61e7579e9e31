// Between a graph and the bytes of a .armnn file.
#pragma once

#include <memory>
#include <span>

#include "file/model_network.hpp"
#include "network/graph.hpp"

namespace ulna::compat {

struct WrittenFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// A layer's index in the file is its place in Graph::sorted.
WrittenFile write_graph(const Graph& graph);

/// The network's constants keep the bytes alive. Throws ParseException.
armnn::INetworkPtr read_network(const Bytes& bytes);

}  // namespace ulna::compat
