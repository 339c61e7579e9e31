#include "backends/opencl/choice.hpp"

#include <cmath>

#include "backends/opencl/sources.hpp"

namespace ulna::opencl {
namespace {

/// Work-items to a group where the kernel leaves that free. The first is the default.
constexpr std::array<Index, 3> kDesktopGroups = {128, 64, 256};
constexpr std::array<Index, 3> kMobileGroups = {64, 32, 16};

constexpr std::size_t kMostArguments = 128;

thread_local std::optional<int> forced;

}  // namespace

ForcedAlternative::ForcedAlternative(int number) { forced = number; }

ForcedAlternative::~ForcedAlternative() { forced.reset(); }

Choice::Choice(const Driver& driver, bool tunes, int count, FunctionRef<Launch(int)> make) {
  gather(driver, tunes, count, make);
}

Choice::Choice(const Driver& driver, bool tunes, const Launch& launch) {
  const auto& sizes = driver.facts().is_mobile ? kMobileGroups : kDesktopGroups;
  gather(driver, tunes, launch.has_free_group_ ? sizes.size() : 1, [&](int number) {
    Launch sized = launch;
    if (!launch.has_free_group_) return sized;
    sized.range_.group = sizes[number];
    return sized.label(fmt::format("{} by {}", launch.label_, sizes[number]));
  });
}

void Choice::gather(const Driver& driver, bool tunes, int count, FunctionRef<Launch(int)> make) {
  auto& alternatives = state_->alternatives;
  const auto add = [&](int number, Launch launch) {
    require(launch.arguments_.size() <= kMostArguments, "the kernel {} has too many arguments", launch.entry_);
    if (launch.range_.group == 0) launch.range_.group = (driver.facts().is_mobile ? kMobileGroups : kDesktopGroups)[0];
    const KernelProgram& program = driver.program(launch.entry_, launch.macros_ + source_of(launch.file_));
    alternatives.push_back({number, std::move(launch), &program});
  };
  Launch first = make(0);
  Hasher hasher;
  hasher.add(first.macros_ + first.entry_);
  hasher.add(source_of(first.file_));
  for (const Index size : first.range_.groups) hasher.add(size);
  for (const Argument& argument : first.arguments_)
    hasher.add(std::string_view(reinterpret_cast<const char*>(argument.bytes.data()), argument.size));
  hasher.add(count);
  state_->key = hasher.digest();

  const std::optional<int> tuned = forced ? *forced % count : count > 1 ? driver.tuned(state_->key) : 0;
  const bool is_free = first.has_free_group_;
  const int chosen = tuned && *tuned > 0 && *tuned < count ? *tuned : 0;
  add(chosen, chosen == 0 ? std::move(first) : make(chosen));
  state_->is_on_trial = tunes && !tuned;
  for (int number = 0; number < count; ++number) {
    if (number != chosen && (state_->is_on_trial || (number >= count - 2 && !is_free))) add(number, make(number));
  }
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
    const Index largest = std::min(driver.largest_group(*alternative.program), driver.facts().largest_group);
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

double StepLaunches::time(const DeviceFrame& frame) const {
  const auto launch_all = [&] {
    for (const Choice& choice : choices_) choice.enqueue(frame);
  };
  // The first call pays for loading the kernel.
  launch_all();
  constexpr int kMostCalls = 8;
  constexpr double kEnoughSeconds = 5e-3;
  double least = HUGE_VAL;
  for (int calls = 0; calls == 0 || (calls < kMostCalls && calls * least < kEnoughSeconds); ++calls)
    least = std::min(least, frame.queue().time(launch_all));
  return least;
}

void StepLaunches::enqueue(const DeviceFrame& frame) const {
  // No step works in place, so one can be repeated.
  for (const Choice& choice : choices_) {
    if (choice.take_trial()) choice.tune(driver_, [&] { return time(frame); });
  }
  for (const Choice& choice : choices_) choice.enqueue(frame);
}

Step make_step(const Driver& driver, std::string_view name, std::vector<NodeId> nodes, std::vector<Choice> choices,
               Index scratch) {
  Step step{.name = name, .nodes = std::move(nodes), .reads = {}, .writes = {}, .shared_scratch = scratch};
  for (const Choice& choice : choices) choice.add_accesses(step);
  step.device_kernel = std::make_unique<const StepLaunches>(driver, std::move(choices));
  return step;
}

}  // namespace ulna::opencl
