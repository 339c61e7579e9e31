#pragma once

#include <string>

#include "core/bytes.hpp"
#include "core/digest.hpp"
#include "core/os/mutex.hpp"

namespace ulna {

/// One Program's packed weights on disk, a file for each. Files are only ever replaced whole, so any number of
/// processes may share them. Nothing that goes wrong with them is an error: the weights are then packed afresh.
class WeightCache {
 public:
  /// `edition` stands for all that the contents depend on. Files of another edition are replaced.
  WeightCache(std::string folder, const Digest& edition) : folder_(std::move(folder)), edition_(edition) {}
  /// One that neither reads nor writes.
  explicit WeightCache(std::string problem) : problem_(std::move(problem)) {}

  /// Aligned to kAlignment. It has no owner if the file is missing, stale or damaged.
  SharedBytes find(const Digest& name, Index size, const Team& team) const;
  void keep(const Digest& name, std::span<const std::byte> bytes, const Team& team);

  /// Why nothing more is written. Empty if all is well.
  std::string problem() const;

 private:
  std::string path_of(const Digest& name) const;

  std::string folder_;
  Digest edition_ = {};
  mutable os::Mutex mutex_;
  std::string problem_;
};

}  // namespace ulna
