#pragma once

#include "ulna/profile.hpp"

namespace ulna::reports {

struct Page {
  /// One file, which needs no network.
  std::string html;
  /// Why the page has no picture of the graph, and the remedy. Empty if it has one.
  std::string problem;
};

/// Graphviz's `dot` lays the graph out.
Page to_html(const Program& program, const Profile& profile);

}  // namespace ulna::reports
