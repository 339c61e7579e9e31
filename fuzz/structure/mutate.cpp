#include "structure/mutate.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace ulna::fuzz {
namespace {

using Kind = Field::Kind;

struct Place {
  Table* table;
  Field* field;
};
using Filter = std::function<bool(const Field&)>;

bool is_named(const Field& field, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, field.name()) > 0;
}

bool holds_sizes(const Field& field) {
  return field.kind() == Kind::Integer &&
         is_named(field, {"dims", "dim_value", "shape", "shape_signature", "dimensions"});
}

bool holds_dtype(const Field& field) {
  return field.kind() == Kind::Integer && is_named(field, {"data_type", "elem_type", "type", "dataType"});
}

/// What a file is refused for at once, if it changes. That is the other targets' work.
bool is_frame(const Field& field) {
  return is_named(field,
                  {"name", "ir_version", "kind", "buffer", "offset", "size", "opcode_index", "index", "layerName",
                   "layerType", "sourceLayerIndex", "outputSlotIndex", "external_buffer", "subgraph_index",
                   "large_custom_options_offset", "large_custom_options_size", "custom_options_format"});
}

std::vector<Place> places_in(Table& model, const Filter& is_wanted) {
  std::vector<Place> places;
  for (Table* table : tables_in(model)) {
    for (Field& field : table->fields) {
      if (is_wanted(field)) places.push_back({table, &field});
    }
  }
  return places;
}

/// Each name has the same chance, so that an attribute is not lost among a hundred tensors' fields.
std::optional<Place> choose(Table& model, Chance& chance, const Filter& is_wanted) {
  const bool spares_frame = !chance.one_in(32);
  std::vector<Place> places =
      places_in(model, [&](const Field& field) { return is_wanted(field) && !(spares_frame && is_frame(field)); });
  if (places.empty()) return {};
  std::vector<const reflection::Field*> names;
  for (const Place& place : places) {
    if (std::ranges::count(names, place.field->declared) == 0) names.push_back(place.field->declared);
  }
  const reflection::Field* name = chance.pick(names);
  std::erase_if(places, [&](const Place& place) { return place.field->declared != name; });
  return chance.pick(places);
}

std::int64_t integer_for(const Place& place, std::int64_t old, Chance& chance) {
  const int enumeration = place.field->declared->type()->index();
  if (enumeration >= 0 && !chance.one_in(16))
    return chance.below(place.table->schema->enums()->Get(enumeration)->values()->size());
  if (place.field->item_type() == reflection::Bool) return old == 0 ? 1 : 0;
  if (place.field->name() == "version") return 1 + chance.below(26);
  return chance.one_in(4) && std::abs(old / 2) < 1 << 20 ? old + chance.below(5) - 2 : chance.wild_integer();
}

void change_number(const Place& place, Chance& chance) {
  const auto set = [&](auto& list, const auto& draw) {
    if (list.empty()) list.resize(1);
    auto& item = list[chance.below(std::ssize(list))];
    item = draw(item);
    if (chance.one_in(8)) std::ranges::fill(list, item);
  };
  if (place.field->kind() == Kind::Real) return set(place.field->reals, [&](double) { return chance.wild_real(); });
  set(place.field->integers, [&](std::int64_t old) { return integer_for(place, old, chance); });
}

void change_length(Field& field, Chance& chance) {
  const auto change = [&](auto& list) {
    if (list.empty()) return;
    const auto one = [&] { return list.begin() + chance.below(std::ssize(list)); };
    if (!field.is_list() || chance.one_in(3)) {
      list.erase(one());
    } else if (chance.one_in(2)) {
      std::iter_swap(one(), one());
    } else {
      const auto copy = *one();
      list.insert(list.begin() + chance.below(std::ssize(list) + 1), chance.one_in(8) ? chance.below(16) : 1, copy);
    }
  };
  change(field.integers);
  change(field.reals);
  change(field.texts);
  change(field.tables);
}

/// Shapes, axes and indices are often constants, whose bytes do not say what type they have.
void change_element(std::string& bytes, Chance& chance) {
  const auto store = [&]<class T>(T value) {
    const std::int64_t count = std::ssize(bytes) / std::int64_t{sizeof(T)};
    if (count > 0) std::memcpy(&bytes[chance.below(count) * sizeof(T)], &value, sizeof(T));
  };
  switch (chance.below(6)) {
    case 0: return store(static_cast<std::int8_t>(chance.wild_integer()));
    case 1: return store(static_cast<float>(chance.wild_real()));
    case 2:
    case 3: return store(static_cast<std::int32_t>(chance.wild_integer()));
    default: return store(chance.wild_integer());
  }
}

/// Operands have to agree, so one changed alone would mostly be refused.
void replace_everywhere(Table& model, const Filter& is_wanted, std::int64_t from, std::int64_t to) {
  for (const Place& place : places_in(model, is_wanted)) {
    std::vector<std::int64_t>& values = place.field->integers;
    if (values.empty() && !place.field->is_list() && holds_dtype(*place.field)) values = {0};
    std::ranges::replace(values, from, to);
  }
  for (const Place& place : places_in(model, [](const Field& field) { return field.name() == "dim_param"; })) {
    if (is_wanted((*place.table)["dim_value"]))
      std::ranges::replace(place.field->texts, std::to_string(from), std::to_string(to));
  }
}

void change_size(Table& model, Chance& chance) {
  const auto place = choose(model, chance, [](const Field& field) {
    return !field.is_absent() && (holds_sizes(field) || field.name() == "dim_param");
  });
  if (!place) return;
  const Field& field = *place->field;
  const std::int64_t from = field.texts.empty() ? chance.pick(field.integers) : std::atoll(field.texts[0].c_str());
  const std::int64_t to = chance.one_in(4) ? chance.wild_integer() : chance.below(chance.pick({2, 4, 20, 70, 300}));
  replace_everywhere(model, holds_sizes, from, to);
}

void change_dtype(Table& model, Chance& chance) {
  if (const auto place = choose(model, chance, holds_dtype)) {
    const std::int64_t from = place->field->is_absent() ? 0 : place->field->integers[0];
    replace_everywhere(model, holds_dtype, from, integer_for(*place, from, chance));
  }
}

}  // namespace

std::vector<Table*> tables_in(Table& root) {
  std::vector<Table*> tables = {&root};
  for (std::size_t i = 0; i < tables.size(); ++i) {
    for (Field& field : tables[i]->fields) {
      for (Table& inner : field.tables) tables.push_back(&inner);
    }
  }
  return tables;
}

void mutate(Table& model, Chance& chance) {
  const std::int64_t way = chance.below(16);
  const bool may_be_absent = chance.one_in(4);
  if (way < 6) {
    const auto is_number = [&](const Field& field) {
      return (field.kind() == Kind::Integer || field.kind() == Kind::Real) && (may_be_absent || !field.is_absent());
    };
    if (const auto place = choose(model, chance, is_number)) change_number(*place, chance);
  } else if (way < 9) {
    const auto has_bytes = [](const Field& field) { return field.kind() == Kind::Bytes && !field.is_absent(); };
    const auto place = choose(model, chance, has_bytes);
    place ? change_element(place->field->texts[0], chance) : mutate(model, chance);
  } else if (way < 11) {
    const auto may_change = [&](const Field& field) {
      return !field.is_absent() && (may_be_absent || field.is_list());
    };
    if (const auto place = choose(model, chance, may_change)) change_length(*place->field, chance);
  } else if (way < 15) {
    change_size(model, chance);
  } else {
    change_dtype(model, chance);
  }
}

void graft(Table& model, Table donor, Chance& chance) {
  if (donor.schema != model.schema) return mutate(model, chance);
  const auto from = choose(donor, chance, [](const Field& field) {
    return !field.is_absent() && is_named(field, {"op_type", "attribute", "s", "initializer", "operator_codes",
                                                  "builtin_options", "custom_options", "quantization", "descriptor",
                                                  "tensorInfo", "layer", "node", "operators", "sparsity", "version"});
  });
  if (!from) return;
  const Field& given = *from->field;
  const auto to = choose(model, chance, [&](const Field& field) { return field.declared == given.declared; });
  if (!to) return mutate(model, chance);
  if (given.is_list() && !given.tables.empty() && chance.one_in(2)) {
    to->field->tables.push_back(chance.pick(given.tables));
  } else {
    *to->field = given;
  }
}

}  // namespace ulna::fuzz
