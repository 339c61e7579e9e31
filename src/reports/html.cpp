#include "reports/html.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/os/process.hpp"
#include "reports/json.hpp"

namespace ulna::reports {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;

constexpr std::chrono::seconds kLongestLayout{60};
/// Graphviz's time grows with the ranks that edges cross. The page shows longer ones only at the chosen node.
constexpr int kLongestEdge = 12;

/// It has only numbers, so no name reaches Graphviz. The size is that of page/graph.js.
std::string layout_request(const Profile& profile) {
  const int count = static_cast<int>(profile.nodes.size());
  std::vector<int> rank(count);
  for (int i = 0; i < count; ++i) {
    for (const int feeder : profile.nodes[i].feeders) rank[i] = std::max(rank[i], rank[feeder] + 1);
  }
  // A node's first reader holds it close.
  std::vector<bool> is_held(count);
  std::string dot =
      "digraph { ranksep=0.3; nodesep=0.25; nslimit=4; mclimit=0.5;\n"
      "node [shape=box, fixedsize=true, width=2.5, height=0.6, label=\"\"]; edge [arrowhead=none];\n";
  for (int i = 0; i < count; ++i) {
    dot += fmt::format("{};\n", i);
    for (const int feeder : profile.nodes[i].feeders) {
      if (rank[i] - rank[feeder] <= kLongestEdge || !is_held[feeder]) dot += fmt::format("{} -> {};\n", feeder, i);
      is_held[feeder] = true;
    }
  }
  return dot + "}\n";
}

/// Nothing can then end the script element that holds it. JSON has a '<' only inside strings.
std::string without_markup(std::string_view json) {
  std::string text;
  for (const char c : json) text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return text;
}

}  // namespace

Page to_html(const Program& program, const Profile& profile) {
  Page page;
  std::string layout;
  try {
    layout = os::run_filter({"dot", "-Tplain"}, layout_request(profile), kLongestLayout);
  } catch (const Error& error) {
    page.problem = fmt::format(
        "the page has no picture of the graph, which takes Graphviz (Debian's package graphviz): {}", error.what());
  }
  constexpr std::string_view kPlace = "<!-- data -->";
  const std::size_t at = kPage.find(kPlace);
  page.html = fmt::format(
      R"({}<script type="application/json" id="profile">{}</script><script type="text/plain" id="layout">{}</script>{})",
      kPage.substr(0, at), without_markup(to_json(program, profile)), without_markup(layout),
      kPage.substr(at + kPlace.size()));
  return page;
}

}  // namespace ulna::reports
