#include "core/shortage.hpp"

namespace ulna {
namespace {

thread_local Index refusals = 0;

}  // namespace

void refuse_memory(Index bytes, std::string_view rest) {
  ++refusals;
  fail("there is not enough memory for {} bytes{}", bytes, rest);
}

Index memory_refusals() { return refusals; }

}  // namespace ulna
