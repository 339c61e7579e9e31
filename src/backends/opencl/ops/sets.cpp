#include "backends/opencl/ops/sets.hpp"

#include <bit>

#include "backends/opencl/ops/axes.hpp"

namespace ulna::opencl {
namespace {

/// As in the kernels.
constexpr Index kBatch = 4;
constexpr Index kStateBytes = 16;

/// The work-items that keep a compute unit busy, and the neighbouring elements that make a load efficient.
constexpr Index kItemsPerUnit = 1024;
constexpr Index kCoalescedElements = 32;
/// A second launch pays once a member would take more steps than this, and the device has room for more members.
constexpr Index kStepsWorthALaunch = 64;
/// More than this in a row would cost a plain float sum its digits.
constexpr Index kMostStepsInARow = 256;
constexpr Index kLeastGroup = 16;
constexpr Index kSmallGroup = 64;
constexpr Index kLargeGroup = 256;

Index logarithm(Index power) { return std::countr_zero(static_cast<std::uint64_t>(power)); }

std::string_view worst_of(const Fold& fold) {
  if (fold.item_type == "int") return fold.largest ? "INT_MIN" : "INT_MAX";
  if (fold.item_type == "long") return fold.largest ? "LONG_MIN" : "LONG_MAX";
  if (fold.item_type == "ulong") return fold.largest ? "0" : "ULONG_MAX";
  return fold.largest ? "-INFINITY" : "INFINITY";
}

/// Shares sets among teams and parts.
class Planner {
 public:
  Planner(const Context& context, const Sets& sets, const Fold& fold, Pass pass)
      : context_(context), sets_(sets), fold_(fold), pass_(pass) {
    const DeviceFacts& facts = context.facts();
    const Index fitting = std::min(facts.largest_group, facts.local_memory / (4 * kStateBytes));
    group_ = power_below(std::clamp<Index>(fitting, 1, facts.is_mobile ? kSmallGroup : kLargeGroup));
    const Index interleaved = power_above(std::min(sets.tasks, ceil_div(kCoalescedElements, sets.run)));
    most_members_ = std::max<Index>(1, group_ / interleaved);
    spare_ = ceil_div(facts.compute_units * kItemsPerUnit, sets.tasks);

    const Index members = members_for(sets.steps, spare_);
    const Index steps_each = ceil_div(sets.steps, members);
    if ((pass == Pass::Reduces || pass == Pass::Maps) && steps_each > kStepsWorthALaunch) {
      const Index wanted = std::max(std::min(spare_ / members, steps_each / kBatch), steps_each / kMostStepsInARow);
      // Each team of the second launch reads all its parts.
      parts_ = std::clamp<Index>(wanted, 1, 16 * most_members_);
    }
    part_steps_ = ceil_div(sets.steps, parts_);
    parts_ = ceil_div(sets.steps, part_steps_);
  }

  bool has_parts() const { return parts_ > 1; }
  Index scratch() const { return has_parts() ? narrow_index(sets_.tasks * parts_ * sets_.apart) * kStateBytes : 0; }

  Choice choice(std::string_view file, bool joins_parts, FunctionRef<void(Launch&)> add_rest) const {
    const bool only_joins = joins_parts && pass_ == Pass::Reduces;
    const Index members = only_joins ? members_for(parts_, spare_) : members_for(part_steps_, ceil_div(spare_, parts_));
    // Small groups spread little work over more compute units.
    const bool is_little = members <= spare_ && members * (group_ / most_members_) <= kSmallGroup;
    std::vector<std::pair<Index, Index>> shapes = {{is_little ? std::min(group_, kSmallGroup) : group_, members}};
    for (const Index other : {members / 2, members / 4, members * 2, members * 4}) {
      const bool is_useful = other >= 1 && other <= std::min(group_, power_above(part_steps_));
      if (is_useful && pass_ != Pass::ReducesInOrder) shapes.emplace_back(group_, other);
    }
    if (group_ > kLeastGroup) shapes.emplace_back(kLeastGroup, std::min(members, kLeastGroup));
    return context_.best_of(static_cast<int>(shapes.size()), [&](int number) {
      const auto [group, team] = shapes[number];
      Launch launch = start(file, joins_parts, group, team);
      add_rest(launch);
      launch.groups({ceil_div(sets_.tasks, group / team), only_joins ? 1 : parts_, 1}, group);
      return launch.label(fmt::format("{} in teams of {} by {}", file, team, group));
    });
  }

 private:
  /// `spare` is how many the device has for each task.
  Index members_for(Index steps, Index spare) const {
    if (pass_ == Pass::ReducesInOrder) return 1;
    const Index batches = ceil_div(steps, kBatch);
    const Index to_fill = std::min(spare, pass_ == Pass::Reduces ? batches : steps);
    // A second pass is free while the set stays in registers.
    const Index to_hold = pass_ != Pass::Reduces && batches <= most_members_ ? batches : 1;
    const Index to_coalesce = std::min(sets_.run, kCoalescedElements) / sets_.width;
    const Index wanted = std::max({to_fill, to_hold, to_coalesce, ceil_div(steps, kStepsWorthALaunch)});
    return std::min(power_above(wanted), most_members_);
  }

  Launch start(std::string_view file, bool joins_parts, Index group, Index members) const {
    Launch launch(file);
    launch.define(fmt::format("FOLD_{}", fold_.name), "").define("Item", fold_.item_type).define("ITEM", fold_.item);
    launch.define("LARGEST", fold_.largest ? 1 : 0).define("LAST_WINS", fold_.last_wins ? 1 : 0);
    launch.define("WORST", worst_of(fold_)).define("JOINS_PARTS", joins_parts ? 1 : 0);
    launch.define("GROUP", group).define("WIDTH", sets_.width).define("APART", sets_.apart);
    launch.input("x", sets_.x);
    if (has_parts()) launch.output("parts", View::scratch(DType::UInt8));
    // Members are neighbours only where their elements are.
    const Index interleaved = sets_.run >= kCoalescedElements ? 1 : group / members;
    launch.numbers(fold_.settings).number(logarithm(interleaved), logarithm(members));
    launch.number(sets_.tasks, sets_.steps, part_steps_, parts_);
    sets_.add_walk(launch);
    return launch;
  }

  const Context& context_;
  const Sets& sets_;
  const Fold& fold_;
  Pass pass_;
  Index group_ = 1;
  Index most_members_ = 1;
  Index spare_ = 1;
  Index parts_ = 1;
  Index part_steps_ = 1;
};

}  // namespace

Sets Sets::along(const View& x, const Shape& shape, const Ints& axes, int lanes_along, int lanes_across) {
  Axes kept{shape, strides_of(shape)};
  Axes folded = kept;
  for (int axis = 0; axis < shape.size(); ++axis) (axes.contains(axis) ? kept : folded).sizes[axis] = 1;
  kept = kept.simplified();
  folded = folded.simplified();
  const Index size = element_count(folded.sizes);
  Sets sets{.x = x};
  if (size > 1 && folded.strides.back() == 1) {
    sets.run = folded.sizes.back();
    sets.width = std::min(lanes_along, lanes_of(columns_of(folded.sizes)));
    folded = folded.in_vectors(sets.width);
  } else {
    sets.run = sets.width = sets.apart = std::min(lanes_across, lanes_of(columns_of(kept.sizes)));
    kept = kept.in_vectors(sets.width);
  }
  sets.tasks = element_count(kept.sizes);
  sets.steps = element_count(folded.sizes);
  sets.add_walk = [=](Launch& launch) {
    kept.add_to(launch, "tasks");
    folded.add_to(launch, "steps");
    launch.number(size);
  };
  return sets;
}

Sets Sets::of_windows(const View& x, const Shape& shape, const WindowGeometry& window) {
  const int lanes = lanes_of(columns_of(shape));
  Shape reach;
  for (int i = 0; i < window.rank(); ++i) {
    narrow_index(window.before[i] + window.input[i] + window.after[i] + window.strides[i] + window.dilations[i]);
    reach.push_back(std::min(window.kernel[i], ceil_div(window.input[i], window.dilations[i])));
  }
  const auto add_walk = [=](Launch& launch) {
    launch.divisor(shape.back() / lanes).number(element_count(window.input));
    std::string list;
    for (int i = window.rank() - 1; i >= 0; --i) {
      const Index cells = element_count(window.input, i + 1, window.rank());
      launch.divisor(window.output[i], window.strides[i]).divisor(window.dilations[i], window.before[i]);
      launch.divisor(reach[i], reach[i] > 1 ? window.dilations[i] * cells : 0);
      launch.number(window.input[i], window.kernel[i], window.input[i] + window.after[i], cells);
      list += fmt::format("X({}) ", i);
    }
    launch.define("WINDOW_AXES(X)", list);
  };
  return {.x = x,
          .tasks = shape[0] * element_count(window.output) * (shape.back() / lanes),
          .steps = element_count(reach),
          .width = lanes,
          .apart = lanes,
          .run = lanes,
          .add_walk = add_walk};
}

void add_fold(const Context& context, std::string_view name, std::vector<NodeId> nodes, const Sets& sets,
              const Fold& fold, Pass pass, std::string_view file, FunctionRef<void(Launch&)> add_rest) {
  narrow_count(sets.tasks);
  const Planner planner(context, sets, fold, pass);
  std::vector<Choice> choices;
  if (planner.has_parts()) choices.push_back(planner.choice("fold_parts", false, [](Launch& /*launch*/) {}));
  choices.push_back(planner.choice(file, planner.has_parts(), add_rest));
  context.add(name, std::move(nodes), std::move(choices), planner.scratch());
}

void add_result(Launch& launch, const Sets& sets, const Store& store, const TensorType& y, std::string_view result,
                const Fold& fold) {
  const bool truncates = is_integer(y.dtype) && !y.quant && (fold.item_type == "float" || fold.item_type == "double");
  store.add_to(launch, sets.apart);
  launch.divisor(columns_of(y.shape) / sets.apart);
  launch.define("RESULT", result).define("ROUND", truncates ? "TRUNCATED" : "ENCODE");
}

}  // namespace ulna::opencl
