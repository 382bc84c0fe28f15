// What fmt 9's headers leave to its library: their functions, and the templates that they only declare.
#include <fmt/format-inl.h>

namespace fmt {

template detail::dragonbox::decimal_fp<float> detail::dragonbox::to_decimal(float) noexcept;
template detail::dragonbox::decimal_fp<double> detail::dragonbox::to_decimal(double) noexcept;
template std::locale detail::locale_ref::get() const;
template detail::thousands_sep_result<char> detail::thousands_sep_impl(locale_ref);
template char detail::decimal_point_impl(locale_ref);
template void detail::buffer<char>::append(const char*, const char*);
template void detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);

}  // namespace fmt
