#pragma once

namespace armnn {

class ConstTensor;
class Tensor;
class TensorInfo;
class TensorShape;

}  // namespace armnn
