#include "cli/zip.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <climits>

#include "core/error.hpp"

namespace ulna::cli {
namespace {

void check(bool condition) { require(condition, "the zip archive is damaged or cut short"); }

unz_file_info64 current_entry(unzFile archive) {
  unz_file_info64 entry{};
  check(unzGetCurrentFileInfo64(archive, &entry, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  return entry;
}

}  // namespace

bool is_zip(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  return text.starts_with("PK\3\4") || text.starts_with("PK\5\6");
}

Zip::Zip(const std::string& path) : archive_(unzOpen64(path.c_str()), unzClose) {
  unz_global_info64 archive{};
  check(archive_ && unzGetGlobalInfo64(archive_.get(), &archive) == UNZ_OK);
  for (std::uint64_t i = 0; i < archive.number_entry; ++i) {
    check((i == 0 ? unzGoToFirstFile : unzGoToNextFile)(archive_.get()) == UNZ_OK);
    std::string& name = names_.emplace_back(current_entry(archive_.get()).size_filename, '\0');
    check(unzGetCurrentFileInfo64(archive_.get(), nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0) == UNZ_OK);
  }
}

SharedBytes Zip::read(const std::string& name, std::size_t most_bytes, std::string_view remedy) const {
  const auto found = std::ranges::find(names_, name);
  require(found != names_.end(), "the zip archive has no {}", quote(name));
  check(unzGoToFirstFile(archive_.get()) == UNZ_OK);
  for (auto skipped = names_.begin(); skipped != found; ++skipped) check(unzGoToNextFile(archive_.get()) == UNZ_OK);

  const unz_file_info64 entry = current_entry(archive_.get());
  const std::size_t limit = std::min<std::size_t>(most_bytes, INT_MAX);
  require(entry.uncompressed_size <= limit, "{} unpacks to {} bytes, past the limit of {}. Unpack it yourself{}",
          quote(name), entry.uncompressed_size, limit, remedy);
  require((entry.flag & 1) == 0 && (entry.compression_method == 0 || entry.compression_method == Z_DEFLATED),
          "{} is encrypted, or packed with a method other than deflate. Unpack it yourself", quote(name));
  const auto size = static_cast<unsigned>(entry.uncompressed_size);
  const std::shared_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  check(unzOpenCurrentFile(archive_.get()) == UNZ_OK);
  check(unzReadCurrentFile(archive_.get(), bytes.get(), size) == static_cast<int>(size));
  check(unzCloseCurrentFile(archive_.get()) == UNZ_OK);  // It compares the checksum.
  return {{bytes.get(), size}, bytes};
}

}  // namespace ulna::cli
