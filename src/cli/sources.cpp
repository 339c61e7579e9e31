#include "cli/sources.hpp"

#include <algorithm>

#include "cli/zip.hpp"
#include "core/error.hpp"
#include "core/os/file.hpp"

namespace ulna::cli {
namespace {

using Sources = std::vector<std::optional<Source>>;

/// Empty unless the file is a zip archive.
std::vector<std::string> arrays_in(const std::string& path) try {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) || !is_zip(os::map_file(path).bytes)) return {};
  std::vector<std::string> names = Zip(path).names();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".npy"); });
  require(!names.empty(), "this zip archive holds no .npy files. Write a .npz file with numpy.savez");
  return names;
} catch (const Error& error) {
  fail("{}: {}", printable(path), error.what());
}

std::string list_arrays(const std::vector<std::string>& entries) {
  constexpr std::size_t kMostShown = 10;
  std::string text;
  for (const std::string& entry : std::span(entries).first(std::min(entries.size(), kMostShown))) {
    text += (text.empty() ? "" : ", ") + quote(entry.substr(0, entry.rfind('.')));
  }
  return entries.size() > kMostShown ? text + ", ..." : text;
}

Source source_for_one_input(const std::string& path, const TensorInfo& input) {
  const std::vector<std::string> entries = arrays_in(path);
  if (entries.size() <= 1) return {path, entries.empty() ? "" : entries[0]};
  require(std::ranges::count(entries, input.name + ".npy") > 0, "{}: it has no array named {}, but {}", printable(path),
          quote(input.name), list_arrays(entries));
  return {path, input.name + ".npy"};
}

/// Gives the inputs the arrays that have their names, and adds those without a name to `unnamed`.
void spread_arrays(const std::string& path, std::vector<std::string> entries, const std::vector<TensorInfo>& inputs,
                   Sources& sources, std::vector<Source>& unnamed, Notes& notes) {
  const std::size_t count = entries.size();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!sources[i] && std::erase(entries, inputs[i].name + ".npy") > 0) sources[i] = {path, inputs[i].name + ".npy"};
  }
  for (std::size_t i = 0; i <= inputs.size() && std::erase(entries, fmt::format("arr_{}.npy", i)) > 0; ++i) {
    unnamed.push_back({path, fmt::format("arr_{}.npy", i)});
  }
  if (entries.empty()) return;
  if (count == 1) return unnamed.push_back({path, entries[0]});
  require(entries.size() < count, "{}: its arrays are {}, but the inputs are {}. Save them under those names",
          printable(path), list_arrays(entries), list_names(inputs));
  notes.add(fmt::format("{}: not used: {}", printable(path), list_arrays(entries)));
}

}  // namespace

bool exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

std::optional<std::size_t> named_tensor(std::string_view flag, const std::string& word,
                                        const std::vector<TensorInfo>& tensors, std::string_view role) {
  std::optional<std::size_t> named;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!word.starts_with(tensors[i].name + '=')) continue;
    if (exists(word.substr(tensors[i].name.size() + 1))) return i;
    if (!named || tensors[i].name.size() > tensors[*named].name.size()) named = i;
  }
  if (exists(word)) return std::nullopt;
  require(named || word.find('=') == std::string::npos,
          "{0} {1}: there is no such file, and it starts with no {2}'s name. The {2}s are {3}", flag, quote(word), role,
          list_names(tensors));
  return named;
}

Sources assign_sources(const std::vector<std::string>& words, const std::vector<TensorInfo>& inputs, Notes& notes) {
  require(words.size() <= inputs.size(), "-i was given {}, but the model has {}: {}", counted(words.size(), "time"),
          counted(inputs.size(), "input"), list_names(inputs));
  Sources sources(inputs.size());
  std::vector<std::string> unnamed_words;
  for (const std::string& word : words) {
    if (const auto i = named_tensor("-i", word, inputs, "input")) {
      require(!sources[*i], "input {} is given twice", quote(inputs[*i].name));
      sources[*i] = source_for_one_input(word.substr(inputs[*i].name.size() + 1), inputs[*i]);
    } else {
      unnamed_words.push_back(word);
    }
  }
  std::vector<Source> unnamed;
  for (const std::string& word : unnamed_words) {
    if (const std::vector<std::string> entries = arrays_in(word); entries.empty()) {
      unnamed.push_back({word});
    } else {
      spread_arrays(word, entries, inputs, sources, unnamed, notes);
    }
  }
  for (const Source& source : unnamed) {
    const auto place = std::ranges::find_if(sources, [](const auto& taken) { return !taken; });
    require(place != sources.end(), "no input is left for {}{}. The model has {}: {}", printable(source.text),
            source.entry.empty() ? "" : ", array " + list_arrays({source.entry}), counted(inputs.size(), "input"),
            list_names(inputs));
    *place = source;
  }
  return sources;
}

}  // namespace ulna::cli
