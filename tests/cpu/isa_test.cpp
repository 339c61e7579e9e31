#include "backends/cpu/isa.hpp"

#include <cstdlib>

#include "support/harness.hpp"

namespace ulna::cpu {
namespace {

TEST(Isa, EverySetIsTestedOnThisCpu) {
  const std::vector<Isa> here = available_isas();
  ASSERT_EQ(here.front(), Isa::Portable);
  std::string missing;
  for (const Isa isa : built_isas()) {
    if (std::ranges::count(here, isa) == 0) missing += fmt::format(" {}", name_of(isa));
  }
  if (!missing.empty()) GTEST_SKIP() << "this CPU lacks, and the kernel tests skip:" << missing;
}

TEST(Isa, TheEnvironmentCapsTheChoice) {
  setenv("ULNA_ISA", "portable", 1);
  EXPECT_EQ(chosen_isa(), Isa::Portable);
  setenv("ULNA_ISA", std::string(name_of(built_isas().back())).c_str(), 1);
  EXPECT_EQ(chosen_isa(), available_isas().back());
  setenv("ULNA_ISA", "mmx", 1);
  EXPECT_TRUE(test::error_of([] { chosen_isa(); }).starts_with("ULNA_ISA is \"mmx\""));
  unsetenv("ULNA_ISA");
}

}  // namespace
}  // namespace ulna::cpu
