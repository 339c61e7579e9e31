#pragma once

#include <memory>
#include <ostream>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

namespace armnn {

/// CpuRef is Ulna's backend "ref", CpuAcc is "cpu" on any processor, and GpuAcc is "opencl".
enum class Compute { Undefined, CpuRef, CpuAcc, GpuAcc };

constexpr const char* GetComputeDeviceAsCString(Compute compute) {
  return compute == Compute::CpuRef   ? "CpuRef"
         : compute == Compute::CpuAcc ? "CpuAcc"
         : compute == Compute::GpuAcc ? "GpuAcc"
                                      : "Unknown";
}

class BackendId final {
 public:
  BackendId(Compute compute = Compute::Undefined) : name_(GetComputeDeviceAsCString(compute)) {}
  BackendId(const std::string& name) : name_(name) {}
  BackendId(const char* name) : name_(name != nullptr ? name : "") {}

  const std::string& Get() const { return name_; }
  operator std::string() const { return name_; }
  bool IsEmpty() const { return name_.empty(); }
  bool IsUndefined() const { return *this == Compute::Undefined; }
  bool IsCpuRef() const { return *this == Compute::CpuRef; }

  friend bool operator==(const BackendId& a, const BackendId& b) { return a.name_ == b.name_; }
  friend bool operator!=(const BackendId& a, const BackendId& b) { return a.name_ != b.name_; }
  friend bool operator<(const BackendId& a, const BackendId& b) { return a.name_ < b.name_; }
  friend std::ostream& operator<<(std::ostream& out, const BackendId& id) { return out << id.name_; }

 private:
  std::string name_;
};

inline std::ostream& operator<<(std::ostream& out, Compute compute) {
  return out << GetComputeDeviceAsCString(compute);
}

template <template <class...> class Container, class... Rest>
std::ostream& operator<<(std::ostream& out, const Container<Compute, Rest...>& computes) {
  for (const Compute compute : computes) out << compute << ' ';
  return out;
}

template <template <class...> class Container, class... Rest>
std::ostream& operator<<(std::ostream& out, const Container<BackendId, Rest...>& ids) {
  out << '[';
  for (const BackendId& id : ids) out << id << ' ';
  return out << ']';
}

}  // namespace armnn

namespace std {
template <>
struct hash<armnn::BackendId> {
  size_t operator()(const armnn::BackendId& id) const noexcept { return hash<string>()(id.Get()); }
};
}  // namespace std

namespace armnn {
using BackendIdVector = std::vector<BackendId>;
using BackendIdSet = std::unordered_set<BackendId>;
}  // namespace armnn
