// Turns what a Recorder saw into a Profile's nodes.
#pragma once

#include "diagnosis/recorder.hpp"
#include "diagnosis/work.hpp"
#include "ulna/profile.hpp"

namespace ulna::diagnosis {

/// Only its name, op, backend and kernel.
Profile::Node identify(const Program::Impl& program, const Recorder::Piece& piece);

struct Description {
  /// One for each of `order`, without times.
  std::vector<Profile::Node> nodes;
  /// Of one call of each.
  std::vector<Work> work;
  std::vector<Profile::Block> arena;
};

/// `order` has the numbers of pieces as they first ran.
Description describe_pieces(const Program::Impl& program, std::span<const Recorder::Piece> pieces,
                            std::span<const int> order);

}  // namespace ulna::diagnosis
