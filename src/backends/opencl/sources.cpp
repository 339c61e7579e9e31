#include "backends/opencl/sources.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"

namespace ulna::opencl {
namespace {

void append(std::string_view name, std::set<std::string_view>& seen, std::string& source) {
  if (!seen.insert(name).second) return;
  const auto file = std::ranges::find(source_files(), name, &SourceFile::name);
  require(file != source_files().end(), "there is no OpenCL source {}", name);
  constexpr std::string_view kInclude = "#include \"";
  std::string_view rest = file->text;
  for (auto at = rest.find(kInclude); at != std::string_view::npos; at = rest.find(kInclude)) {
    source += rest.substr(0, at);
    rest.remove_prefix(at + kInclude.size());
    const std::size_t end = rest.find('"');
    append(rest.substr(0, end), seen, source);
    rest.remove_prefix(end + 1);
  }
  source += rest;
}

}  // namespace

const SharedSource& source_of(std::string_view file) {
  static const auto sources = [] {
    std::map<std::string_view, SharedSource> all;
    for (const SourceFile& each : source_files()) {
      std::set<std::string_view> seen;
      std::string text;
      append("common.cl", seen, text);
      append(each.name, seen, text);
      all.emplace(each.name, std::move(text));
    }
    return all;
  }();
  return sources.at(file);
}

}  // namespace ulna::opencl
