#pragma once

namespace armnn {

class IConnectableLayer;
class IInputSlot;
class INetwork;
class IOptimizedNetwork;
class IOutputSlot;
struct LstmInputParams;
struct QuantizedLstmInputParams;

}  // namespace armnn
