#include "runtime/storage.hpp"

namespace ulna {

Index Storage::dense_stride(ValueId id) const {
  const Shape& shape = shaped_.type(id).shape;
  return shape.empty() ? 1 : shape.back();
}

Storage::Place Storage::place(ValueId id) {
  // Every link on the way is shortened to point at the root, so that a long chain of views is walked once.
  ValueId root = id;
  for (path_.clear(); !is_root(root); root = links_[root].parent) path_.push_back(root);
  for (Index i = std::ssize(path_) - 2; i >= 0; --i) {
    Link& link = links_[path_[i]];
    const Link& above = links_[link.parent];
    if (link.in_rows && !above.in_rows) {
      link.row_stride = above.row_stride != 0 ? above.row_stride : dense_stride(link.parent);
      link.in_rows = false;
    }
    link.offset += above.offset;
    link.parent = root;
  }
  const Link& link = links_[id];
  return {root, link.offset, link.row_stride != 0 ? link.row_stride : dense_stride(link.in_rows ? root : id)};
}

ValueId Storage::movable_root(ValueId id) {
  const ValueId root = place(id).root;
  const bool is_written = shaped_.graph().producer(root) != nullptr && shaped_.data(root) == nullptr;
  const bool is_whole = shaped_.type(root).byte_size() == shaped_.type(id).byte_size();
  return is_written && is_whole && !links_[root].pinned ? root : kNoValue;
}

}  // namespace ulna
