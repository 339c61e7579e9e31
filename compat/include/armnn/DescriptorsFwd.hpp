// The descriptors are light enough to need no list of declarations.
#pragma once

#include "armnn/Descriptors.hpp"
