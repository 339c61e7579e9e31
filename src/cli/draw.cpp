#include "cli/draw.hpp"

#include <algorithm>
#include <cmath>

#include "cli/values.hpp"
#include "core/dtype.hpp"

namespace ulna::cli {
namespace {

/// Below this it is more likely a list of boxes or points.
constexpr Index kShortestSide = 8;

struct Grid {
  Index height = 0;
  Index width = 0;
  Index channels = 1;
  bool channels_last = true;

  std::size_t offset(Index pixel, Index channel) const {
    return static_cast<std::size_t>(channels_last ? pixel * channels + channel : channel * height * width + pixel);
  }
};

bool has_channels_last(const Shape& shape, bool prefer_channels_last) {
  const auto is_colours = [](Index size) { return size == 1 || size == 3; };
  if (is_colours(shape[0]) != is_colours(shape[2])) return is_colours(shape[2]);
  if (shape[0] == shape[2]) return prefer_channels_last;
  // Two equal sizes are the sides of a square.
  if (shape[0] == shape[1] || shape[1] == shape[2]) return shape[0] == shape[1];
  return shape[2] < shape[0];
}

std::optional<Grid> grid_of(Shape shape, bool prefer_channels_last) {
  while (shape.size() > 2 && shape[0] == 1) shape.erase(0);
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3) return std::nullopt;
  const Grid grid = has_channels_last(shape, prefer_channels_last) ? Grid{shape[0], shape[1], shape[2], true}
                                                                   : Grid{shape[1], shape[2], shape[0], false};
  return std::min(grid.height, grid.width) >= kShortestSide && grid.channels > 0 ? std::optional(grid) : std::nullopt;
}

/// Pascal VOC's colours: the bits of the class go in turn to red, green and blue, from the highest bit down.
void paint_class(Index number, std::uint8_t* pixel) {
  for (int bit = 0; bit < 24; ++bit)
    pixel[bit % 3] |= static_cast<std::uint8_t>(((number >> bit) & 1) << (7 - bit / 3));
}

Picture draw_classes(const Tensor& output, const std::vector<double>& values, const Grid& grid) {
  Picture picture = blank_picture(grid.height, grid.width, 3);
  for (Index pixel = 0; pixel < grid.height * grid.width; ++pixel) {
    Index best = grid.channels == 1 ? load_int(output.dtype(), output.data(), pixel) : 0;
    for (Index channel = 1; channel < grid.channels; ++channel) {
      if (values[grid.offset(pixel, channel)] > values[grid.offset(pixel, best)]) best = channel;
    }
    paint_class(best, picture.bytes.data() + pixel * 3);
  }
  return picture;
}

struct Range {
  double black = 0;
  double white = 1;
};

/// A mask or a picture keeps its usual range, which a network overshoots a little. All else is stretched.
Range range_for(const std::vector<double>& values, Index channels) {
  Range found{HUGE_VAL, -HUGE_VAL};
  for (const double value : values) {
    if (std::isfinite(value)) found = {std::min(found.black, value), std::max(found.white, value)};
  }
  const auto holds = [&](Range usual, double share) {
    const double slack = share * (usual.white - usual.black);
    return found.black >= usual.black - slack && found.white <= usual.white + slack;
  };
  if (channels == 1 && holds({0, 1}, 0.001)) return {0, 1};
  for (const Range usual : {Range{0, 1}, Range{-1, 1}, Range{0, 255}}) {
    if (channels == 3 && holds(usual, 0.25)) return usual;
  }
  return found;
}

Picture draw_levels(const std::vector<double>& values, const Grid& grid, Range range) {
  Picture picture = blank_picture(grid.height, grid.width, grid.channels);
  std::uint8_t* byte = picture.bytes.data();
  for (Index pixel = 0; pixel < grid.height * grid.width; ++pixel) {
    for (Index channel = 0; channel < grid.channels; ++channel, ++byte) {
      const double level = (values[grid.offset(pixel, channel)] - range.black) / (range.white - range.black);
      if (level > 0) *byte = static_cast<std::uint8_t>(std::lround(255 * std::min(level, 1.0)));
    }
  }
  return picture;
}

}  // namespace

std::vector<std::optional<Picture>> draw_outputs(const std::vector<Tensor>& outputs,
                                                 const std::vector<TensorInfo>& infos, bool prefer_channels_last,
                                                 Notes& notes) {
  std::vector<std::optional<Picture>> pictures(outputs.size());
  std::string shapes;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    shapes += (i == 0 ? "" : ", ") + to_string(Shape(output.shape()));
    const std::optional<Grid> grid = grid_of(output.shape(), prefer_channels_last);
    if (!grid) continue;
    const std::vector<double> values = real_values(output, infos[i]);
    const bool counts = is_integer(output.dtype()) && infos[i].scales.empty();
    const bool bytes = counts && output.dtype() == DType::UInt8;
    std::string shown;
    if (grid->channels == 1 ? counts && !bytes : grid->channels != 3) {
      pictures[i] = draw_classes(output, values, *grid);
      shown = grid->channels == 1 ? "a colour for each class"
                                  : fmt::format("a colour for the best of {} classes", grid->channels);
    } else {
      const Range range = bytes ? Range{0, 255} : range_for(values, grid->channels);
      pictures[i] = draw_levels(values, *grid, range);
      shown = fmt::format("{}, from {:g} (black) to {:g} (white)", grid->channels == 3 ? "RGB" : "grey", range.black,
                          range.white);
    }
    notes.add(fmt::format("output_{}.png has {} x {} pixels: {}", i, grid->width, grid->height, shown));
  }
  require(std::ranges::any_of(pictures, [](const auto& picture) { return picture.has_value(); }),
          "no output looks like a picture of {0} x {0} pixels or more: their shapes are {1}. Leave out --png",
          kShortestSide, shapes);
  return pictures;
}

}  // namespace ulna::cli
