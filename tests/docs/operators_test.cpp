// The operator lists in docs/operators.md come from the importers' tables.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "formats/armnn/import.hpp"
#include "formats/onnx/import.hpp"
#include "formats/tflite/import.hpp"

namespace ulna {
namespace {

constexpr const char* kPath = ULNA_SOURCE_DIR "/docs/operators.md";
constexpr std::string_view kMarker = "<!-- What follows is generated: see tests/docs/operators_test.cpp. -->\n";

/// A table with a row for each first letter, or for each domain.
template <class Names>
std::string table_of(std::string_view title, const Names& names) {
  std::map<std::string, std::string> rows;
  for (const std::string_view name : names) {
    const std::size_t dot = name.rfind('.');
    std::string& row = rows[std::string(name.substr(0, dot == std::string_view::npos ? 1 : dot))];
    row += fmt::format("{}`{}`", row.empty() ? "" : " ", name.substr(dot + 1));
  }
  std::string text = fmt::format("\n## {} ({})\n\n| | Operators |\n|---|---|\n", title, names.size());
  for (const auto& [heading, row] : rows) text += fmt::format("| {} | {} |\n", heading, row);
  return text;
}

TEST(Docs, ListTheImportersOperators) {
  std::ostringstream file;
  file << std::ifstream(kPath).rdbuf();
  const std::string text = file.str();
  const std::size_t marker = text.find(kMarker);
  ASSERT_NE(marker, std::string::npos);
  const std::string current =
      text.substr(0, marker + kMarker.size()) + table_of("TFLite operators", tflite::supported_operators()) +
      table_of("ONNX operators", onnx::supported_operators()) + table_of("Arm NN layers", armnn::supported_layers());
  if (std::getenv("ULNA_UPDATE_DOCS") != nullptr) std::ofstream(kPath) << current;
  EXPECT_TRUE(text == current) << "docs/operators.md was stale. Run this test with ULNA_UPDATE_DOCS=1 to rewrite it";
}

}  // namespace
}  // namespace ulna
