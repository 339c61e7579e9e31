// Elementwise nodes that run one after another on a block of an output, while it is in the cache.
#pragma once

#include <optional>

#include "backends/cpu/map_kernel.hpp"

namespace ulna::cpu {

/// Some of a tensor's rows and columns, a row being its last axis.
struct Region {
  Index first_row = 0;
  Index rows = 0;
  Index first_column = 0;
  Index columns = 0;
  Index row_step = 1;
};

/// How an operand is broadcast over an output's rows and columns.
enum class Spread : std::uint8_t { Full, PerColumn, PerRow, Scalar };

/// Absent for any other broadcast.
std::optional<Spread> spread_of(const Shape& operand, const Shape& output);

class MapChain {
 public:
  /// A chain that starts from what a kernel leaves in `node`'s output.
  MapChain(const Context& context, NodeId node);

  /// Makes the node itself the first link. It has a map kernel, and its operands have a Spread.
  void compute_first_node(const Context& context);

  /// If all that follows is adding a float tensor of the same shape, takes that node for the kernel to do.
  struct Residual {
    ValueId value;
    Interval clamp;
  };
  std::optional<Residual> take_residual(const Context& context);

  /// If int32 sums go on as float(sums) * scales, and perhaps + bias, with one number for each column or one scale for
  /// all, takes those nodes for the kernel to do.
  struct Scaling {
    ValueId scales = kNoValue;
    bool has_one_scale = false;
    ValueId bias = kNoValue;
  };
  Scaling take_scaling(const Context& context);

  /// Takes the nodes that follow, as long as each alone reads the result so far, and can work in its place.
  void take_followers(const Context& context);

  /// The value that the step writes: the last node's.
  ValueId output() const { return output_; }
  /// The step's nodes, its write, and the chain's own reads.
  Step start_step(std::string_view name) const;

  /// Whether, in this run, rows follow each other with no gaps and no operand tells them apart: then the whole tensor
  /// can be taken as row 0.
  bool is_flat(const Frame& frame) const;
  void run(const Frame& frame, const Region& region) const;

  /// Whether no link has an operand but the result so far. Such a chain can run on any memory.
  bool is_unary() const;
  void run_unary(void* block, Index stride, Index rows, Index columns) const;

 private:
  struct Input {
    /// kNoValue for the result so far.
    ValueId value = kNoValue;
    Spread spread = Spread::Full;
    Index width = 0;
  };
  struct Link {
    BoundMapKernel bound;
    std::array<Input, 3> inputs;
    int input_count;
  };
  void run_links(const Frame& frame, const Region& region) const;
  void add_link(const Context& context, const Node& node, ValueId so_far);

  std::vector<NodeId> nodes_;
  std::vector<Link> links_;
  std::vector<Access> reads_;
  ValueId output_;
  Index columns_;
  Index width_;
};

}  // namespace ulna::cpu
