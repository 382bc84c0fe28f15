// Long C++ names in py-spy's frames, which have nothing to mark their start, wrapped at every width.
#include <catch2/catch.hpp>

#include "core/transcript/line_rule.h"
#include "tests/core/transcript/described.h"
#include "tests/core/transcript/generated.h"

namespace unknot::test {
namespace {

const Lines frames{
    ("at::native::(anonymous namespace)::structured_upsample_bilinear2d_backward_out_cpu::impl<float, "
     "unsigned long> (libtorch_cpu.so)"),
    ("c10::impl::wrap_kernel_functor_unboxed_<c10::impl::detail::WrapFunctionIntoFunctor_<"
     "c10::Pointer<at::Tensor (at::Tensor const&, long), &at::wrapper_CPU_mm>, "
     "c10::guts::typelist<at::Tensor const&> > >::call (libtorch_cpu.so)"),
    ("torch::autograd::generated::details::ConvolutionBackwardOverrideableBackward0::"
     "apply_with_saved_variables (Functions.cpp:412)"),
    ("std::_Hashtable<unsigned long, std::pair<unsigned long const, grid::Cell>, std::allocator<grid::Cell> "
     ">::_M_rehash (hashtable.h:2523)"),
    "forward (net.py:12)",
};

Lines dump_starting_with(size_t first) {
  Lines lines{"Thread 7 (idle): \"w\""};
  for (size_t i = 0; i < frames.size(); ++i) lines.push_back("    " + frames[(first + i) % frames.size()]);
  return lines;
}

enum class Wrap : uint8_t { at_column, at_words, at_words_only };

std::string wrapped(const Lines& lines, size_t width, Wrap wrap) {
  Lines parts;
  for (std::string line : lines) {
    while (line.size() > width) {
      size_t end = wrap == Wrap::at_column ? width : line.rfind(' ', width);
      if (end == std::string::npos || end < 4) end = wrap == Wrap::at_words ? width : line.find(' ', width);
      if (end == std::string::npos) break;
      parts.push_back(line.substr(0, end));
      line.erase(0, end + (wrap != Wrap::at_column && line[end] == ' ' ? 1 : 0));
    }
    parts.push_back(line);
  }
  return joined(parts);
}

TEST_CASE("a wrapped py-spy frame keeps its name") {
  const Wrap wrap = GENERATE(Wrap::at_column, Wrap::at_words, Wrap::at_words_only);
  const Lines lines = dump_starting_with(GENERATE(range<size_t>(0, 5)));
  const std::string expected = outline(read_thread(joined(lines)));
  for (size_t width = 60; width <= 132; ++width) {
    const std::string text = wrapped(lines, width, wrap);
    INFO(text);
    CHECK(outline(read_thread(text)) == expected);
  }
}

TEST_CASE("a frame's number that is joined with what follows is no frame to end") {
  const transcript::LineRule* rule = transcript::rule_at_start("#12 ");
  REQUIRE(rule != nullptr);
  CHECK(rule->ending("#12x") == transcript::Ending::done);
}

}  // namespace
}  // namespace unknot::test
