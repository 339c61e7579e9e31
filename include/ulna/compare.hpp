// Where does it go wrong? See docs/troubleshooting.md.
#pragma once

#include "ulna/ulna.hpp"

namespace ulna {

/// How a tensor differs from its reference. Quantised values count as the real numbers that they stand for.
struct Difference {
  /// These three are over the elements that are finite in both.
  double max_abs_error = 0;
  double max_abs_reference = 0;
  /// Infinite where there is no error.
  double snr_db = 0;
  /// Elements that are NaN or infinite in one tensor, and something else in the other.
  std::int64_t non_finite_mismatches = 0;
  bool has_same_shape = true;
  /// The largest error as a multiple of what the tolerance allows. Infinite if one of the last two tells of a fault.
  double excess = 0;
};

struct CompareOptions {
  /// The backends of the reference, which runs in float32 and without rewrites.
  std::vector<std::string> against = {"ref"};
  /// The error that a layer may add, as a share of its largest value. A quantised layer may always be one step off.
  /// 0 chooses by Options::precision, or by the file's own floats where those are narrower.
  double tolerance = 0;
  /// The float model that this one was quantised from. It is then the reference.
  std::optional<Model> original = {};
  /// What the outputs should be, in their order. One that is no tensor, or is left off the end, is not checked.
  std::vector<Tensor> expected = {};
};

struct Comparison {
  /// A tensor that the file names, and the node that makes it.
  struct Layer {
    std::string name;
    std::string op;
    std::string tensor;
    /// With all the layers before it as they are under test.
    Difference accumulated = {};
    /// With the reference's values as its inputs. Absent beside an original.
    std::optional<Difference> isolated = {};
    std::int64_t nans = 0;
    std::int64_t reference_nans = 0;
    /// Beside an original: its tensor, and the share of that one's values which the quantised type cannot reach.
    std::string original_tensor = {};
    double clipped_share = 0;
  };

  /// Of an ordinary run, with all its fusions.
  struct Output {
    std::string name;
    Difference from_reference = {};
    std::optional<Difference> from_expected = {};
  };

  enum class Cause : std::uint8_t {
    None,
    /// The layer is off even with the reference's inputs.
    Layer,
    /// It is off only when it is fused or rewritten together with the layers before it.
    Fusion,
    /// No layer is off by itself, but their errors have grown too large here. Never said of a quantised model.
    Accumulation,
    /// Beside an original: here the noise first comes to a tenth of the signal.
    Quantization,
  };

  /// In the order in which they are computed.
  std::vector<Layer> layers;
  std::vector<Output> outputs;
  Cause cause = Cause::None;
  /// Positions in `layers`, or -1.
  int first_divergent = -1;
  int first_nan = -1;
  double tolerance = 0;
};

/// Runs the model as `options` say, beside a reference. It holds every layer's result, three times over.
ULNA_API Comparison compare(const Model& model, const std::vector<Tensor>& inputs, const Options& options = {},
                            const CompareOptions& how = {});

}  // namespace ulna
