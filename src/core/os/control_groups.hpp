#pragma once

#include <string>
#include <vector>

namespace ulna::os {

/// The folders of the process's control groups (v1 or v2) for a controller such as "cpu", and of those above them.
/// `root` stands for "/".
std::vector<std::string> control_groups(const std::string& controller, const std::string& root);

}  // namespace ulna::os
