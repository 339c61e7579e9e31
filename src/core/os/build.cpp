#include "core/os/build.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "core/arithmetic.hpp"

namespace ulna::os {
namespace {

using Segment = ElfW(Phdr);

std::string_view id_among(std::string_view notes, Index alignment) {
  constexpr std::string_view kOwner("GNU\0", 4);
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof(note);) {
    std::memcpy(&note, notes.data(), sizeof(note));
    const std::size_t text = round_up(Index{sizeof(note)} + note.n_namesz, alignment);
    if (text + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof(note), note.n_namesz) == kOwner) {
      return notes.substr(text, note.n_descsz);
    }
    notes.remove_prefix(std::min<std::size_t>(notes.size(), text + round_up(note.n_descsz, alignment)));
  }
  return {};
}

int look_in(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const std::span<const Segment> segments(object->dlpi_phdr, object->dlpi_phnum);
  const std::uintptr_t here = reinterpret_cast<std::uintptr_t>(&look_in) - object->dlpi_addr;
  const auto holds_this_code = [&](const Segment& s) { return s.p_type == PT_LOAD && here - s.p_vaddr < s.p_memsz; };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;
  std::string_view& id = *static_cast<std::string_view*>(result);
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE || !id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    id = id_among({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

}  // namespace

std::string_view build_id() {
  std::string_view id;
  dl_iterate_phdr(look_in, &id);
  return id;
}

}  // namespace ulna::os
