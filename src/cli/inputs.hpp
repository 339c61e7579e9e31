#pragma once

#include "cli/commands.hpp"
#include "cli/picture_folder.hpp"
#include "cli/recording.hpp"
#include "cli/text.hpp"
#include "core/function_ref.hpp"

namespace ulna::cli {

/// All that -i gives, by the inputs' places in the program's order.
struct Feed {
  /// A recording's place has its first frame. That of a folder, or of an input that is not given, has no tensor.
  std::vector<Tensor> tensors;
  /// All have the same number of frames.
  std::map<std::size_t, Recording> recordings = {};
  /// Never beside a recording of several frames.
  std::optional<PictureFolder> folder = {};
  std::size_t folder_input = 0;

  Index frame_count() const { return recordings.empty() ? 1 : recordings.begin()->second.frame_count(); }
};

Feed open_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes);

/// One set of inputs, with the first frame of a recording and the first picture of a folder. An input that is not
/// given is left as no tensor.
std::vector<Tensor> read_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes);

/// Throws unless every input has a tensor, or is the one that gets it `later`.
void require_all_inputs(const std::vector<Tensor>& tensors, const Program& program,
                        std::optional<std::size_t> later = {}, std::string_view other_remedy = {});

/// Calls `use` on one set of inputs. Those that are not given get seeded values that most models accept, and an error
/// then says so.
void with_any_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes,
                     FunctionRef<void(const std::vector<Tensor>&)> use);

}  // namespace ulna::cli
