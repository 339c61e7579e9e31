#include "core/os/control_groups.hpp"

#include <fstream>

namespace ulna::os {

std::vector<std::string> control_groups(const std::string& controller, const std::string& root) {
  std::vector<std::string> folders;
  const std::string listed = "," + controller + ",";
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path". The one line of v2 names no controller.
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (controllers.empty() ? "" : "/" + controller);
    while (true) {
      folders.push_back(mount + path);
      const std::size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.erase(slash);
    }
  }
  return folders;
}

}  // namespace ulna::os
