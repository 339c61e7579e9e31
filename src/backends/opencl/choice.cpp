#include "backends/opencl/choice.hpp"

#include "backends/opencl/sources.hpp"

namespace ulna::opencl {
namespace {

/// Work-items to a group where the kernel leaves that free. The first is the default.
constexpr std::array<Index, 3> kDesktopGroups = {128, 64, 256};
constexpr std::array<Index, 3> kMobileGroups = {64, 32, 16};

const std::array<Index, 3>& groups_for(const DeviceFacts& facts) {
  return facts.is_mobile ? kMobileGroups : kDesktopGroups;
}

constexpr std::size_t kMostArguments = 128;

thread_local std::optional<int> forced;

}  // namespace

ForcedAlternative::ForcedAlternative(int number) { forced = number; }

ForcedAlternative::~ForcedAlternative() { forced.reset(); }

Choice::Choice(const Driver& driver, bool tunes, int count, FunctionRef<Launch(int)> make) {
  gather(driver, tunes, count, make);
}

Choice::Choice(const Driver& driver, bool tunes, const Launch& launch) {
  const auto& sizes = groups_for(driver.facts());
  gather(driver, tunes, launch.has_free_group_ ? sizes.size() : 1, [&](int number) {
    Launch sized = launch;
    if (!launch.has_free_group_) return sized;
    sized.range_.group = sizes[number];
    return sized.label(fmt::format("{} by {}", launch.label_, sizes[number]));
  });
}

void Choice::gather(const Driver& driver, bool tunes, int count, FunctionRef<Launch(int)> make) {
  Launch first = make(0);
  int tuned = forced ? *forced % count : 0;
  if (!forced && count > 1) {
    state_->key = first.tuning_key(count);
    tuned = driver.tuned(state_->key).value_or(-1);
  }
  const bool is_tuned = tuned >= 0 && tuned < count;
  state_->is_on_trial = tunes && !is_tuned;
  const int chosen = is_tuned ? tuned : 0;
  add(driver, chosen, chosen == 0 ? std::move(first) : make(chosen));

  // Stand-ins are for a kernel that may prove too large once it is built. A new shape mostly meets built ones.
  const Alternative& choice = state_->alternatives[0];
  const bool fits =
      choice.launch.has_free_group_ ||
      (driver.is_built(*choice.program) && choice.launch.range_.group <= driver.largest_group(*choice.program));
  for (int number = state_->is_on_trial ? 0 : fits ? count : std::max(count - 2, 0); number < count; ++number) {
    if (number != chosen) add(driver, number, make(number));
  }
}

void Choice::add(const Driver& driver, int number, Launch launch) {
  const DeviceFacts& facts = driver.facts();
  require(launch.arguments_.size() <= kMostArguments && launch.argument_bytes() <= facts.most_argument_bytes,
          "the kernel {} has too many arguments for {}. Use the backend cpu", launch.entry_, quote(facts.name));
  if (launch.range_.group == 0) launch.range_.group = groups_for(facts)[0];
  const KernelProgram& program = driver.program(launch.entry_, source_of(launch.file_), launch.macros_);
  state_->alternatives.push_back({number, std::move(launch), &program});
}

void Choice::add_accesses(Step& step) const {
  for (const Launch::TensorArgument& tensor : state_->alternatives[0].launch.tensors_) {
    const ValueId value = tensor.view.value;
    if (value == kNoValue) continue;
    // A step may read back what it wrote.
    const bool is_written = tensor.is_written || std::ranges::count(step.writes, value, &Access::value) > 0;
    (is_written ? step.writes : step.reads)
        .push_back({.value = value, .strided = tensor.view.strided, .any_alignment = true});
  }
}

void Choice::add_programs(std::vector<const KernelProgram*>& programs) const {
  for (const Alternative& alternative : state_->alternatives) {
    programs.push_back(alternative.program);
    if (!state_->is_on_trial) return;
  }
}

void Choice::settle(const Driver& driver) const {
  const std::string entry = state_->alternatives[0].launch.entry_;
  std::vector<Alternative> kept;
  for (Alternative& alternative : state_->alternatives) {
    if (!kept.empty() && !state_->is_on_trial) break;
    driver.build({&alternative.program, 1});
    const Index largest = driver.largest_group(*alternative.program);
    Range& range = alternative.range = alternative.launch.range_;
    if (alternative.launch.has_free_group_ && largest > 0) {
      range.group = std::min(range.group, largest);
      range.groups[0] = ceil_div(range.groups[0], range.group);
    }
    if (range.group <= largest) kept.push_back(std::move(alternative));
  }
  require(!kept.empty(),
          "{} has too few registers or too little local memory for the kernel {}. Try the mobile profile",
          quote(driver.facts().name), entry);
  state_->alternatives = std::move(kept);
}

void Choice::enqueue(const DeviceFrame& frame, int index) const {
  const Alternative& alternative = state_->alternatives[index];
  const Launch& launch = alternative.launch;
  auto& queue = static_cast<Queue&>(frame.queue());
  // Clearing a whole array would cost more than the rest of this function.
  alignas(Argument) std::byte room[kMostArguments * sizeof(Argument)];
  const std::span arguments(reinterpret_cast<Argument*>(room), launch.arguments_.size());
  std::uninitialized_copy(launch.arguments_.begin(), launch.arguments_.end(), arguments.begin());
  for (const auto& [first, view, is_written] : launch.tensors_) {
    DevicePlace place = {view.memory ? view.memory.get() : frame.scratch(), 0, view.row_stride};
    if (view.value != kNoValue) place = frame.place(view.value);
    // Some channels of a wider tensor have that one's indices.
    if (view.strided) narrow_count(view.rows * place.row_stride);
    const std::array where = {static_cast<std::uint32_t>((place.offset + view.offset) / kDeviceAlignment),
                              static_cast<std::uint32_t>(place.row_stride)};
    arguments[first].memory = place.memory;
    std::memcpy(arguments[first + 1].bytes.data(), where.data(), sizeof(where));
  }
  if (launch.fault_) std::ranges::copy(queue.watch(launch.fault_), &arguments[launch.fault_argument_]);
  queue.launch(*alternative.program, arguments, alternative.range);
}

void Choice::tune(const Driver& driver, FunctionRef<double()> measure) const {
  auto& alternatives = state_->alternatives;
  // A layer like this one may have been timed by now.
  const auto known = std::ranges::find(alternatives, driver.tuned(state_->key).value_or(-1), &Alternative::number);
  if (known != alternatives.end()) {
    state_->chosen = static_cast<int>(known - alternatives.begin());
    return;
  }
  for (int i = 0; i < std::ssize(alternatives); ++i) {
    state_->chosen = i;
    alternatives[i].seconds = measure();
  }
  // The table's choice stays unless another is clearly quicker.
  const auto best = std::ranges::min_element(alternatives, {}, &Alternative::seconds);
  state_->chosen = best->seconds < 0.98 * alternatives[0].seconds ? static_cast<int>(best - alternatives.begin()) : 0;
  driver.keep_tuned(state_->key, alternatives[state_->chosen].number);
}

std::string Choice::describe() const {
  std::string text = state_->alternatives[state_->chosen].launch.label_;
  for (const Alternative& each : state_->alternatives) {
    if (each.seconds > 0) text += fmt::format(" | {} {:.1f}", each.launch.label_, each.seconds * 1e6);
  }
  return text;
}

}  // namespace ulna::opencl
