#pragma once

#include "cli/commands.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

Program compile_as_asked(const Model& model, const Arguments& arguments, Notes& notes);

/// Such as "63 nodes on cpu, 1 node on ref".
std::string describe_placement(const std::vector<NodeInfo>& nodes);

/// Adds one note, with the reasons, if any node is a fallback.
void note_fallbacks(const Program& program, Notes& notes);

/// For after the first run.
void note_cache_problem(const Program& program, Notes& notes);

}  // namespace ulna::cli
