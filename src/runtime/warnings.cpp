#include "runtime/warnings.hpp"

#include "core/log.hpp"
#include "runtime/api.hpp"

namespace ulna {

std::string summarize_fallbacks(const std::vector<NodeInfo>& nodes) {
  constexpr int kMostReasons = 5;
  std::map<std::string, int> reasons;
  int fallbacks = 0;
  for (const NodeInfo& node : nodes) {
    if (node.fallback_reason.empty()) continue;
    ++fallbacks;
    ++reasons[fmt::format("{} on {} ({})", node.op, node.backend, node.fallback_reason)];
  }
  if (fallbacks == 0) return {};

  std::string text = fmt::format("{} of {} node{} fell back:", fallbacks, nodes.size(), nodes.size() == 1 ? "" : "s");
  int shown = 0;
  for (const auto& [reason, count] : reasons) {
    if (shown < kMostReasons) text += fmt::format("{} {} {}", shown == 0 ? "" : ";", count, reason);
    ++shown;
  }
  return text;
}

void log_compiled(const Program& program, const Options& options) {
  if (!is_logged(LogLevel::Warning)) return;
  const std::string& prefix = program.impl().prefix;
  const std::vector<NodeInfo> nodes = program.nodes();
  log_at(LogLevel::Info, "{}compiled to {} node(s), for {} with {} thread(s)", prefix, nodes.size(),
         program.impl().backends.list[0]->name(), program.threads());
  if (const std::string missing = program.missing_backends(); !missing.empty())
    log_at(LogLevel::Warning, "{}a listed backend is not available: {}", prefix, missing);
  if (program.precision() != options.precision)
    log_at(LogLevel::Warning, "{}the hardware cannot multiply in the precision asked for, so floats stay fp32", prefix);
  if (const std::string fallbacks = summarize_fallbacks(nodes); !fallbacks.empty())
    log_at(LogLevel::Warning, "{}{}", prefix, fallbacks);
}

}  // namespace ulna
