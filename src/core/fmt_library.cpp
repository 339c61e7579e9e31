// The compiled part of fmt, so that Ulna's libraries need no libfmt and keep their copy to themselves.
// FMT_HEADER_ONLY would do that too, but by compiling it again in every file.
#include <fmt/format-inl.h>

// The templates that fmt's headers declare, and leave to its library.
using fmt::detail::dragonbox::decimal_fp;
template decimal_fp<float> fmt::detail::dragonbox::to_decimal(float) noexcept;
template decimal_fp<double> fmt::detail::dragonbox::to_decimal(double) noexcept;

FMT_BEGIN_NAMESPACE
#if FMT_VERSION < 120000
template detail::locale_ref::locale_ref(const std::locale&);
template std::locale detail::locale_ref::get() const;
#else
template std::locale locale_ref::get() const;
#endif
namespace detail {
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);
#if FMT_VERSION >= 100000 && FMT_VERSION < 110100
template void vformat_to(buffer<char>&, string_view, vformat_args<>::type, locale_ref);
#endif
}  // namespace detail
FMT_END_NAMESPACE
