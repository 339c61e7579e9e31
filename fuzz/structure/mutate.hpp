#pragma once

#include "chance.hpp"
#include "structure/tree.hpp"

namespace ulna::fuzz {

/// Makes one change: to a number, a list, a constant's element, or a size or a type wherever it stands.
void mutate(Table& model, Chance& chance);

/// Copies in a field, or an item of a list, from the same place in another model. That is how operators, attributes
/// and the words in them get around.
void graft(Table& model, Table donor, Chance& chance);

/// Gives each constant as much data as its shape and type ask for, so that the importer goes on.
void fit_constants(Table& model);

/// Every table in the tree, itself first.
std::vector<Table*> tables_in(Table& root);

}  // namespace ulna::fuzz
