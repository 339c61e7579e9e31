// The version of Arm NN whose API this is. The build takes the libraries' sonames from these files.
#pragma once

#define ARMNN_MAJOR_VERSION 35
#define ARMNN_MINOR_VERSION 0
#define ARMNN_PATCH_VERSION 0
#define ARMNN_VERSION "35.0.0"

/// Lets an application tell Ulna from Arm NN itself.
#define ARMNN_ON_ULNA 1
