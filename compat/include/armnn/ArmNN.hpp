// Arm NN's C++ API, on top of Ulna. The names are Arm NN's, from 20.08 to its last release, and the headers are C++14.
#pragma once

#include "armnn/BackendId.hpp"
#include "armnn/Descriptors.hpp"
#include "armnn/Exceptions.hpp"
#include "armnn/INetwork.hpp"
#include "armnn/IRuntime.hpp"
#include "armnn/IWorkingMemHandle.hpp"
#include "armnn/LstmParams.hpp"
#include "armnn/Optional.hpp"
#include "armnn/QuantizedLstmParams.hpp"
#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"
#include "armnn/TypesUtils.hpp"
#include "armnn/Utils.hpp"
#include "armnn/Version.hpp"
