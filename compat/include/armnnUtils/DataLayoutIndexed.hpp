#pragma once

#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"
#include "armnn/utility/Assert.hpp"

namespace armnnUtils {

/// Where a layout has each of its axes.
class DataLayoutIndexed {
 public:
  DataLayoutIndexed(armnn::DataLayout layout);

  armnn::DataLayout GetDataLayout() const { return layout_; }
  unsigned int GetChannelsIndex() const { return channels_; }
  /// For NDHWC and NCDHW.
  unsigned int GetDepthIndex() const { return height_ - 1; }
  unsigned int GetHeightIndex() const { return height_; }
  unsigned int GetWidthIndex() const { return height_ + 1; }

  /// An element's position in a tensor of rank 4.
  unsigned int GetIndex(const armnn::TensorShape& shape, unsigned int batch, unsigned int channel, unsigned int y,
                        unsigned int x) const {
    return channels_ == 1 ? ((batch * shape[1] + channel) * shape[2] + y) * shape[3] + x
                          : ((batch * shape[1] + y) * shape[2] + x) * shape[3] + channel;
  }

  friend bool operator==(const DataLayoutIndexed& a, const DataLayoutIndexed& b) { return a.layout_ == b.layout_; }

 private:
  armnn::DataLayout layout_;
  unsigned int channels_, height_;
};

}  // namespace armnnUtils
