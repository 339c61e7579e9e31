// check HEADER     Holds Ulna to the cases, and the cases to the builders in that preprocessed INetwork.hpp.
// record FOLDER    Keeps each case's results on CpuRef, and its serialised network.
// compare FOLDER   Holds Ulna to what another library recorded, and runs that library's files.
// behaviour        Prints defaults, and the answers to common mistakes.

#include <algorithm>
#include <armnnDeserializer/IDeserializer.hpp>
#include <fstream>
#include <iostream>
#include <set>

#include "case.hpp"

#if NEWER_API
#include <ulna/ulna.hpp>
#endif

namespace armnn::test {
namespace {

int findings = 0;

void report(const std::string& subject, const std::string& finding) {
  if (finding.empty()) return;
  std::cout << subject << ": " << finding.substr(0, finding.find('\n')) << std::endl;
  ++findings;
}

void write(const std::string& path, const Bytes& bytes) {
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

Bytes read(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

std::string result_path(const std::string& folder, const Case& c, size_t output) {
  return folder + "/" + c.name + "." + std::to_string(output);
}

INetworkPtr deserialized(const Bytes& file) {
  return armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(file);
}

/// Reports how the network departs from the case, and returns its results.
std::vector<Bytes> try_out(const Case& c, const std::string& how, const std::string& backend,
                           const std::function<INetworkPtr()>& network) {
  const std::string subject = c.name + ": " + how;
  try {
    const std::vector<Bytes> results = run(c, *network(), backend);
    report(subject, c.refusal.empty() ? "" : "it is not refused");
    for (size_t i = 0; i < results.size(); ++i) {
      report(subject + ": output " + std::to_string(i), c.outputs[i].difference(c.outputs[i].decode(results[i])));
    }
    return results;
  } catch (const InvalidArgumentException& error) {
    if (c.refusal.empty() || std::string(error.what()).find(c.refusal) == std::string::npos)
      report(subject, error.what());
  } catch (const std::exception& error) {
    report(subject, error.what());
  }
  return {};
}

/// For a list that has no brackets within it.
size_t length_of(const std::string& list) { return list.empty() ? 0 : 1 + std::ranges::count(list, ','); }

void check_builders(const std::string& header_path) {
  std::set<std::pair<std::string, size_t>> called = {{"AddInputLayer", 1}, {"AddOutputLayer", 1}};
  for (const Case& c : all_cases()) called.emplace("Add" + c.builder.layer + "Layer", length_of(c.builder.arguments));
  const Bytes bytes = read(header_path);
  const std::string header(bytes.begin(), bytes.end()), start = "IConnectableLayer* Add";
  for (size_t at = header.find(start); at != std::string::npos; at = header.find(start, at + 1)) {
    const size_t name = header.find("Add", at), open = header.find('(', at), close = header.find(')', at);
    // The last parameter is the layer's name.
    const std::pair builder(header.substr(name, open - name), length_of(header.substr(open, close - open)) - 1);
    if (!called.contains(builder))
      report(builder.first, "no case gives it " + std::to_string(builder.second) + " arguments");
  }
  if (header.find(start) == std::string::npos) report(header_path, "it has no builders");
}

void check(const std::string& header_path) {
  check_builders(header_path);
  std::set<std::string> names;
  for (const Case& c : all_cases()) {
    if (!names.insert(c.name).second) report(c.name, "two cases have this name");
    for (const std::string backend : {"CpuRef", "CpuAcc"}) {
      const std::vector<Bytes> direct = try_out(c, backend, backend, [&] { return build(c); });
      if (direct != try_out(c, "serialised", backend, [&] { return deserialized(serialized(*build(c))); })) {
        report(c.name, "serialising it changes its results on " + backend);
      }
    }
  }
  std::cerr << "Checked " << all_cases().size() << " cases\n";
}

void record(const std::string& folder) {
  for (const Case& c : all_cases()) {
    report(c.name + ": serialising in 20.08", apart([&] {
             write(folder + "/" + c.name + ".armnn", serialized(*build(c)));
             return "";
           }));
    const std::string failure = apart([&] {
      const std::vector<Bytes> results = run(c, *build(c), "CpuRef");
      for (size_t i = 0; i < results.size(); ++i) write(result_path(folder, c, i), results[i]);
      return "";
    });
    const bool is_refused = failure.starts_with("armnn::InvalidArgumentException");
    report(c.name + ": running in 20.08", c.refusal.empty() ? failure
                                          : is_refused      ? ""
                                                            : "it is not refused " + failure);
  }
}

#if NEWER_API
/// IDeserializer writes a file anew before it runs, and ulna::load reads it as it is. The two must agree.
std::string difference_when_loaded(const Case& c, const Bytes& file, const std::vector<Bytes>& results) try {
  const ulna::Program program = ulna::compile(ulna::load(std::as_bytes(std::span(file))), {.backends = {"ref"}});
  std::vector<Bytes> given;
  std::vector<ulna::Tensor> inputs;
  for (const Data& x : c.inputs) {
    inputs.push_back(ulna::Tensor::view(program.inputs().at(inputs.size()).dtype, {x.shape.begin(), x.shape.end()},
                                        given.emplace_back(x.encode()).data()));
  }
  std::vector<Bytes> outputs;
  for (const ulna::Tensor& y : ulna::Runner(program).run(inputs)) {
    const auto* start = static_cast<const uint8_t*>(y.data());
    outputs.emplace_back(start, start + y.byte_size());
  }
  return outputs == results ? "" : "its results are not IDeserializer's";
} catch (const ulna::Error& error) {
  return c.refusal.empty() ? error.what() : "";
}

void compare(const std::string& folder) {
  int compared = 0, loaded = 0;
  for (const Case& c : all_cases()) {
    // A file is held to the case's own results, and so is tried even where 20.08 cannot run it or is wrong.
    if (const Bytes file = read(folder + "/" + c.name + ".armnn"); !file.empty()) {
      const std::vector<Bytes> results = try_out(c, "20.08's file", "CpuRef", [&] { return deserialized(file); });
      report(c.name + ": 20.08's file in ulna::load", difference_when_loaded(c, file, results));
      ++loaded;
    }
    if (read(result_path(folder, c, 0)).empty()) continue;
    Case theirs = c;
    for (size_t i = 0; i < c.outputs.size(); ++i)
      theirs.outputs[i].values = c.outputs[i].decode(read(result_path(folder, c, i)));
    try_out(theirs, "against 20.08", "CpuRef", [&] { return build(c); });
    ++compared;
  }
  if (compared == 0 || loaded == 0) report(folder, "nothing was recorded");
  std::cerr << "Compared " << compared << " cases with 20.08, and loaded " << loaded << " of its files\n";
}
#endif

}  // namespace
}  // namespace armnn::test

int main(int count, char** words) {
  using namespace armnn::test;
  const std::string mode = count > 1 ? words[1] : "", path = count > 2 ? words[2] : "";
  if (mode == "check")
    check(path);
  else if (mode == "record")
    record(path);
#if NEWER_API
  else if (mode == "compare")
    compare(path);
#endif
  else if (mode == "behaviour")
    print_behaviour();
  else
    return std::cerr << "Usage: check HEADER | record FOLDER | compare FOLDER | behaviour\n", 2;
  return findings > 0;
}
