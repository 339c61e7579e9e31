#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "cli/draw.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/results.hpp"
#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

/// Copies one frame's output into `stack`, which the first frame makes.
void add_to_stack(const Tensor& output, Index frame, Index frame_count, const TensorInfo& info, Tensor& stack) {
  Shape shape = output.shape();
  shape.insert(0, frame_count);
  if (frame == 0) stack = uninitialized_tensor(output.dtype(), shape);
  require(shape == stack.shape(), "output {} changes its shape between frames, so -o cannot stack it",
          quote(info.name));
  std::copy_n(static_cast<const std::byte*>(output.data()), output.byte_size(),
              static_cast<std::byte*>(stack.data()) + frame * static_cast<Index>(output.byte_size()));
}

class Session {
 public:
  explicit Session(const Arguments& arguments) : arguments_(arguments) {}

  void run() {
    note_fallbacks(program_, notes_);
    for (const auto& [input, recording] : feed_.recordings) states_.require_no_state(input, "a recording");
    if (feed_.folder) states_.require_no_state(feed_.folder_input, "a folder");
    states_.start(feed_.tensors, notes_);
    require_all_inputs(feed_.tensors, program_, feed_.folder ? std::optional(feed_.folder_input) : std::nullopt,
                       feed_.recordings.empty() ? "" : ", or feed a state back with --state OUTPUT=INPUT");
    if (feed_.folder) return run_pictures();
    const bool streams = !feed_.recordings.empty() && (arguments_.hop || !states_.empty());
    if (feed_.frame_count() > 1 || streams) return run_frames();
    run_once();
  }

 private:
  void run_once() {
    const std::vector<Tensor> outputs = step();
    const std::string report = results_.in_full(outputs, notes_);
    if (arguments_.output_folder) write_outputs(*arguments_.output_folder, outputs, draw(outputs, notes_), notes_);
    print_notes();
    fmt::print("{}", report);
  }

  void run_frames() {
    require(!arguments_.png, "--png cannot draw a recording's frames. Leave it out");
    const Index count = feed_.frame_count();
    std::vector<Tensor> stacks(arguments_.output_folder ? program_.outputs().size() : 0);
    for (Index frame = 0; frame < count; ++frame) {
      for (const auto& [input, recording] : feed_.recordings) feed_.tensors[input] = recording.frame(frame);
      const std::vector<Tensor> outputs = step();
      for (std::size_t i = 0; i < stacks.size(); ++i)
        add_to_stack(outputs[i], frame, count, program_.outputs()[i], stacks[i]);
      const std::string line = results_.in_a_line(outputs, states_, notes_);
      if (frame == 0) print_notes();
      fmt::print("{:8.3f} s{}\n", feed_.recordings.begin()->second.start_in_seconds(frame), line);
    }
    if (!arguments_.output_folder) return;
    Notes notes;
    write_outputs(*arguments_.output_folder, stacks, {}, notes);
    notes.print();
  }

  /// The notes are those of the first picture that works.
  void run_pictures() {
    const std::vector<std::filesystem::path>& files = feed_.folder->files();
    std::size_t done = 0;
    std::size_t failed = 0;
    for (const std::filesystem::path& file : files) {
      show_progress_bar(done + failed, files.size());
      Notes later_notes;
      Notes& notes = done == 0 ? notes_ : later_notes;
      const std::optional<std::vector<Tensor>> outputs = try_picture(file, notes);
      if (!outputs) {
        ++failed;
        continue;
      }
      const std::string line = results_.in_a_line(*outputs, states_, notes);
      if (const auto& folder = arguments_.output_folder)
        write_outputs(*folder / file.filename(), *outputs, draw(*outputs, notes), notes);
      erase_progress();
      if (done++ == 0) print_notes();
      fmt::print("{}{}\n", printable(file.filename().string()), line);
      flush_output();
    }
    require(failed == 0, "{} of {} failed", failed, counted(files.size(), "picture"));
  }

  /// Reports a failure, and returns nothing.
  std::optional<std::vector<Tensor>> try_picture(const std::filesystem::path& file, Notes& notes) try {
    const FittedInput fitted = feed_.folder->read(file);
    feed_.tensors[feed_.folder_input] = fitted.tensor;
    if (states_.empty()) runner_.reset();
    std::vector<Tensor> outputs = step();
    notes.add(printable(file.string()) + ": " + fitted.note);
    return outputs;
  } catch (const Error& error) {
    erase_progress();
    print_message(printable(file.string()) + ": " + error.what());
    return std::nullopt;
  }

  std::vector<Tensor> step() try {
    std::vector<Tensor> outputs = runner_.run(feed_.tensors);
    states_.carry(outputs, feed_.tensors);
    return outputs;
  } catch (const Error& error) {
    if (feed_.recordings.empty() || !feed_.recordings.begin()->second.is_fed_whole()) throw;
    fail("{} (the recording was fed whole: if the model takes frames, set their length with --shape)", error.what());
  }

  std::vector<std::optional<Picture>> draw(const std::vector<Tensor>& outputs, Notes& notes) const {
    if (!arguments_.png) return {};
    return draw_outputs(outputs, program_.outputs(), model_.format() != "onnx", notes);
  }

  /// For once the first run has worked.
  void print_notes() {
    note_cache_problem(program_, notes_);
    notes_.print();
  }

  const Arguments& arguments_;
  Notes notes_;
  const Model model_ = load(arguments_.model, arguments_.load);
  const Program program_ = compile_as_asked(model_, arguments_, notes_);
  const Results results_{arguments_, model_, program_, notes_};
  const States states_{arguments_.states, program_};
  Feed feed_ = open_inputs(arguments_, model_, program_, notes_);
  Runner runner_{program_};
};

}  // namespace

void run(const Arguments& arguments) { Session(arguments).run(); }

}  // namespace ulna::cli
