// Attention in one launch, which reads and writes the heads where they lie.
#include <bit>

#include "backends/attention_form.hpp"
#include "backends/opencl/families.hpp"

namespace ulna::opencl {
namespace {

/// The macros of attention_tiles.cl.
struct Tile {
  Index rows;
  Index queries_each;
  Index keys_each;

  Index group() const { return 16 * rows; }
  Index queries() const { return rows * queries_each; }
  Index local_bytes(Index depth) const {
    const Index keys = 16 * keys_each;
    return 4 * ((queries() + keys) * (depth + 4) + queries() * (keys + 4 + 16));
  }
};

/// Those that multiply most for each load come first.
constexpr std::array<Tile, 6> kTiles = {{{16, 4, 4}, {8, 4, 4}, {8, 4, 2}, {8, 2, 4}, {8, 2, 2}, {16, 1, 4}}};
constexpr Index kDeepestTile = 128;
constexpr Index kLeastQueriesForTiles = 8;

/// Of attention_rows.cl.
constexpr Index kLeastGroup = 16;
constexpr Index kRoundsWorthALaunch = 4;

bool has_vectors(const HeadsView& view) {
  const auto is_aligned = [&](int axis) { return view.shape[axis] == 1 || view.strides[axis] % 4 == 0; };
  return view.shape[3] % 4 == 0 && view.strides[3] == 1 && view.offset % 4 == 0 &&
         std::ranges::all_of(std::array{0, 1, 2}, is_aligned);
}

class AttentionLowering {
 public:
  AttentionLowering(const Context& context, const AttentionForm& form)
      : context_(context),
        facts_(context.facts()),
        form_(form),
        all_heads_(form.q.shape[0] * form.q.shape[1]),
        queries_(form.q.shape[2]),
        keys_(form.k.shape[2]),
        tile_depth_(round_up(std::max(form.k.shape[3], form.v.shape[3]), 32)),
        lanes_(std::ranges::all_of(std::array{form.q, form.k, form.v, form.y}, has_vectors) ? 4 : 1),
        vectors_(form.v.shape[3] / lanes_),
        row_queries_(queries_ < 3 ? 1 : 4) {
    // The last tile or part counts past the keys.
    narrow_count(2 * keys_);
  }

  void add_step() const {
    const std::vector<Tile> tiles = fitting_tiles();
    const Index row_blocks = all_heads_ * ceil_div(queries_, row_queries_);
    const bool has_room = !facts_.is_mobile && row_blocks < 4 * facts_.compute_units && keys_ > 64;
    const Index bytes_each = 4 * (2 * row_queries_ + 2 + lanes_);
    const Index group =
        power_below(std::min({Index{has_room ? 256 : 64}, facts_.largest_group, facts_.local_memory / bytes_each}));
    const Index rounds = ceil_div(keys_, group);
    const Index parts = std::min(rounds, 4 * facts_.compute_units / row_blocks);
    if (tiles.empty() && rounds > kRoundsWorthALaunch && parts > 1) return add_in_parts(group, ceil_div(rounds, parts));

    const int count = static_cast<int>(tiles.size());
    context_.add("attention", form_.nodes, context_.best_of(count + 2, [&](int number) {
      return number < count ? in_tiles(tiles[number]) : in_rows(number == count ? group : std::min(group, kLeastGroup));
    }));
  }

 private:
  std::vector<Tile> fitting_tiles() const {
    std::vector<Tile> tiles;
    if (facts_.is_mobile || queries_ < kLeastQueriesForTiles || tile_depth_ > kDeepestTile) return tiles;
    for (const Tile& tile : kTiles) {
      const bool deals_evenly = tile.queries() * tile_depth_ % (4 * tile.group()) == 0;
      if (deals_evenly && tile.group() <= facts_.largest_group && tile.local_bytes(tile_depth_) < facts_.local_memory)
        tiles.push_back(tile);
    }
    // Where large blocks would leave compute units idle, or be mostly padding, small ones go first.
    std::ranges::stable_partition(tiles, [&](const Tile& tile) {
      const bool is_filled = 4 * round_up(queries_, tile.queries()) <= 5 * queries_;
      return tile.queries() <= 16 ||
             (is_filled && all_heads_ * ceil_div(queries_, tile.queries()) >= 2 * facts_.compute_units);
    });
    return tiles;
  }

  Launch in_tiles(const Tile& tile) const {
    Launch launch("attention_tiles");
    add_parameters(launch, tile.queries());
    launch.define("ROWS", tile.rows).define("QUERIES_EACH", tile.queries_each).define("KEYS_EACH", tile.keys_each);
    launch.define("DEPTH", tile_depth_).groups({all_heads_ * ceil_div(queries_, tile.queries()), 1, 1}, tile.group());
    return launch.label(fmt::format("tiles of {}x{} by {}", tile.queries(), 16 * tile.keys_each, tile.group()));
  }

  Launch start_rows(std::string_view entry, Index group, Index queries, Index part_keys) const {
    Launch launch("attention_rows", entry);
    add_parameters(launch, queries);
    if (part_keys > 0)
      launch.output("parts", View::scratch(DType::Float32)).number(part_keys).number(ceil_div(keys_, part_keys));
    return launch.define("GROUP", group).define("QUERIES", queries);
  }

  Launch in_rows(Index group, Index part_keys = 0) const {
    const Index width = std::min(group, std::max<Index>(8, power_below(2 * vectors_ - 1)));
    const Index parts = part_keys > 0 ? ceil_div(keys_, part_keys) : 1;
    Launch launch = start_rows("attention_rows", group, row_queries_, part_keys);
    launch.number(width).groups({all_heads_ * ceil_div(queries_, row_queries_), ceil_div(vectors_, width), parts},
                                group);
    return launch.label(fmt::format("rows by {}", group));
  }

  void add_in_parts(Index group, Index rounds_each) const {
    const Index part_keys = group * rounds_each;
    const Index items = all_heads_ * queries_ * vectors_;
    std::vector<Choice> choices;
    choices.push_back(context_.best_of(
        2, [&](int number) { return in_rows(number == 0 ? group : std::min(group, kLeastGroup), part_keys); }));
    choices.push_back(
        context_.only(start_rows("attention_parts", 1, 1, part_keys).number(items).divisor(vectors_).items(items)));
    const Index partials = narrow_index(items * ceil_div(keys_, part_keys));
    context_.add("attention", form_.nodes, std::move(choices), partials * 4 * (2 + lanes_));
  }

  static void add_strides(Launch& launch, const Ints& strides) {
    launch.number(strides[0], strides[1], strides[2], strides[3]);
  }

  /// ATTENTION, for blocks of so many queries.
  void add_parameters(Launch& launch, Index block) const {
    const Index heads = form_.q.shape[1];
    for (const auto& [name, view] : {std::pair{"q", &form_.q}, {"k", &form_.k}, {"v", &form_.v}, {"y", &form_.y}}) {
      const View tensor = context_.dense(view->value);
      add_strides(view == &form_.y ? launch.output(name, tensor) : launch.input(name, tensor), view->strides);
      launch.divisor(heads / view->shape[1], view->offset);
    }
    const Attention& op = form_.op;
    launch.number(queries_, keys_, form_.k.shape[3], form_.v.shape[3]);
    launch.divisor(ceil_div(queries_, block)).divisor(heads).real(op.scale.value_or(1), op.softcap);
    const Index window = !op.causal ? 0 : op.window > 0 ? op.window : 4 * kMaxElements;
    launch.numbers(std::bit_cast<Numbers>(std::array{window, static_cast<Index>(form_.blind)}));
    launch.define("LANES", lanes_).define("HAS_SOFTCAP", op.softcap > 0 ? 1 : 0);

    std::string edits;
    for (std::size_t i = 0; i < form_.edits.size(); ++i) {
      constexpr std::array kMacros = {"EDIT_ADD", "EDIT_WHERE_TRUE", "EDIT_WHERE_FALSE"};
      const auto& [operand, kind, fill] = form_.edits[i];
      const std::string name = fmt::format("edit{}", i);
      add_strides(launch.input(name, context_.dense(operand)),
                  broadcast_strides(context_.type(operand).shape, {form_.q.shape[0], heads, queries_, keys_}));
      launch.real(fill);
      edits += fmt::format("X({}, {}) ", name, kMacros.at(static_cast<std::size_t>(kind)));
    }
    launch.define("EDITS(X)", edits);
    if (form_.start != kNoValue)
      launch.input("starts", context_.dense(form_.start)).number(context_.type(form_.start).size() == 1 ? 0 : 1);
    if (form_.sinks != kNoValue) launch.input("sinks", context_.dense(form_.sinks));
  }

  const Context& context_;
  const DeviceFacts& facts_;
  const AttentionForm& form_;
  /// Of all samples.
  Index all_heads_;
  Index queries_;
  Index keys_;
  Index tile_depth_;
  Index lanes_;
  /// In a row of the results.
  Index vectors_;
  /// In a block of attention_rows.cl.
  Index row_queries_;
};

}  // namespace

void lower_if_attention(const Context& context, NodeId id) {
  const std::optional<AttentionForm> form = find_attention(context.lowering, id);
  if (!form) return;
  // Heads too deep for a tile are quicker as the products that the file has.
  const bool is_deep = std::max(form->k.shape[3], form->v.shape[3]) > kDeepestTile;
  if (is_deep && form->q.shape[2] >= kLeastQueriesForTiles && !context.node(id).op.is<Attention>()) return;
  AttentionLowering(context, *form).add_step();
}

std::vector<OpLowering> attention_lowerings() {
  return {{&kKindOf<Attention>, decline_unless_reals, lower_if_attention}};
}

}  // namespace ulna::opencl
