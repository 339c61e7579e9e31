#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "armnn/BackendId.hpp"
#include "armnn/Exceptions.hpp"

namespace armnn {

/// Named values for one backend. One that Ulna does not know, or cannot honour, gives a warning.
struct BackendOptions {
  /// To ask for another type than the one it holds throws InvalidArgumentException.
  class Var {
   public:
    explicit Var(bool value) : kind_(Kind::Bool), number_(value) {}
    explicit Var(int value) : kind_(Kind::Int), number_(value) {}
    explicit Var(unsigned int value) : kind_(Kind::UnsignedInt), number_(value) {}
    explicit Var(float value) : kind_(Kind::Float), number_(static_cast<double>(value)) {}
    explicit Var(const char* value) : Var(std::string(value != nullptr ? value : "")) {}
    explicit Var(const std::string& value) : kind_(Kind::String), text_(value) {}

    bool IsBool() const { return kind_ == Kind::Bool; }
    bool IsInt() const { return kind_ == Kind::Int; }
    bool IsUnsignedInt() const { return kind_ == Kind::UnsignedInt; }
    bool IsFloat() const { return kind_ == Kind::Float; }
    bool IsString() const { return kind_ == Kind::String; }

    bool AsBool() const { return As(Kind::Bool).number_ > 0; }
    int AsInt() const { return static_cast<int>(As(Kind::Int).number_); }
    unsigned int AsUnsignedInt() const { return static_cast<unsigned int>(As(Kind::UnsignedInt).number_); }
    float AsFloat() const { return static_cast<float>(As(Kind::Float).number_); }
    std::string AsString() const { return As(Kind::String).text_; }
    std::string ToString() const;

    bool operator==(const Var& other) const;

   private:
    enum class Kind { Bool, Int, UnsignedInt, Float, String };
    const Var& As(Kind kind) const;

    Kind kind_;
    double number_ = 0;
    std::string text_;
  };

  struct BackendOption {
    template <class T, class = decltype(Var(std::declval<const T&>()))>
    BackendOption(const std::string& name, const T& value) : name_(name), value_(value) {}

    std::string GetName() const { return name_; }
    Var GetValue() const { return value_; }

   private:
    std::string name_;
    Var value_;
  };

  BackendOptions(BackendId backend, std::initializer_list<BackendOption> options = {})
      : backend_(std::move(backend)), options_(options) {}

  void AddOption(const BackendOption& option) { options_.push_back(option); }
  const BackendId& GetBackendId() const noexcept { return backend_; }
  size_t GetOptionCount() const noexcept { return options_.size(); }
  const BackendOption& GetOption(size_t index) const { return options_.at(index); }

 private:
  BackendId backend_;
  std::vector<BackendOption> options_;
};

using NetworkOptions = std::vector<BackendOptions>;
using ModelOptions = std::vector<BackendOptions>;
using BackendCapabilities = BackendOptions;

/// Calls visit(name, value) for each option of `backend`.
template <class Visit>
void ParseOptions(const std::vector<BackendOptions>& groups, const BackendId& backend, Visit visit) {
  for (const BackendOptions& group : groups) {
    for (size_t i = 0; group.GetBackendId() == backend && i < group.GetOptionCount(); ++i) {
      visit(group.GetOption(i).GetName(), group.GetOption(i).GetValue());
    }
  }
}

inline bool ParseBooleanBackendOption(const BackendOptions::Var& value, bool otherwise) {
  return value.IsBool() ? value.AsBool() : otherwise;
}

inline int ParseIntBackendOption(const BackendOptions::Var& value, int otherwise) {
  return value.IsInt() ? value.AsInt() : otherwise;
}

inline std::string ParseStringBackendOption(const BackendOptions::Var& value, const std::string& otherwise) {
  return value.IsString() ? value.AsString() : otherwise;
}

}  // namespace armnn
