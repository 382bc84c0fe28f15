#include "core/python/runtime_search.h"

#include <algorithm>
#include <bit>

#include "core/base/file.h"
#include "core/python/dict.h"
#include "core/python/limits.h"
#include "core/target/page_cache.h"

namespace unknot::python {
namespace {

class Search {
 public:
  explicit Search(Target& target) : target_(target) {}

  std::optional<UnnamedRuntime> in(AddressRange range) {
    range.begin = range.begin + -range.begin.value() % sizeof(Address);
    if (range.end <= range.begin) return std::nullopt;
    std::vector<Address> words(
        std::min({range.end - range.begin, limits::searched_variable_bytes, bytes_left_}) / sizeof(Address));
    bytes_left_ -= words.size() * sizeof(Address);
    // What cannot be read stays null, which leads nowhere.
    target_.read_exactly(range.begin, std::as_writable_bytes(std::span(words)));
    auto found = by_cookie(range.begin, words);
    if (!found) found = by_links(range.begin, words);
    if (found) found->module = target_.mapped_file(range.begin);
    return found;
  }

 private:
  // From 3.13 on, _PyRuntime starts with a cookie, its version, and whether it is free-threaded.
  static std::optional<UnnamedRuntime> by_cookie(Address start, std::span<const Address> words) {
    constexpr auto cookie = std::bit_cast<uint64_t>(std::array{'x', 'd', 'e', 'b', 'u', 'g', 'p', 'y'});
    for (size_t index = 0; index + 2 < words.size(); ++index) {
      if (words[index].value() == cookie && words[index + 1].value() >> 24 == 3 &&
          words[index + 2].value() <= 1)
        return UnnamedRuntime{.state = start + index * sizeof(Address)};
    }
    return std::nullopt;
  }

  // Before that, look for a pointer to an interpreter. _PyRuntime has those to the newest and to the main one
  // side by side. 3.6 has them apart, and the newest leads to the most.
  std::optional<UnnamedRuntime> by_links(Address start, std::span<const Address> words) {
    std::optional<UnnamedRuntime> best;
    size_t most = 0;
    for (size_t index = 0; index < words.size(); ++index) {
      const Layout* layout = layout_of_interpreter(words[index], may_list_interpreters(words.subspan(index)));
      if (layout == nullptr) continue;
      const Address slot = start + index * sizeof(Address);
      const auto all =
          Objects(memory_, *layout).walk(words[index], layout->interpreter_next, limits::interpreters).nodes;
      if (layout->runtime_interpreters) {
        if (!all.empty() && memory_.follow(slot + sizeof(Address)) == all.back())
          return UnnamedRuntime{.state = slot - layout->runtime_interpreters.value};
      } else if (all.size() > most) {
        most = all.size();
        best = UnnamedRuntime{.first_interpreter = slot};
      }
    }
    return best;
  }

  // `head`, `main` and `next_id`.
  static bool may_list_interpreters(std::span<const Address> words) {
    return words.size() >= 3 && words[1] && words[2] && words[2].value() <= UINT16_MAX;
  }

  // Its first thread points back at it, and its sys.hexversion agrees with the layout that led there.
  const Layout* layout_of_interpreter(Address address, bool in_runtime) {
    constexpr uint64_t lowest = 0x10000, highest = uint64_t{1} << 56;
    if (address.value() < lowest || address.value() >= highest || address.value() % sizeof(Address) != 0)
      return nullptr;
    for (int minor = 6; layouts_.size() < versions_without_cookie; ++minor)
      layouts_.push_back(builtin_layout(minor, false).value_or(Layout()));
    for (const Layout& layout : std::span(layouts_).first(in_runtime ? layouts_.size() : 1)) {
      const Address thread = memory_.follow(address + layout.interpreter_threads);
      if (thread.value() < lowest || thread.value() >= highest ||
          memory_.follow(thread + layout.thread_interpreter) != address)
        continue;
      const Objects objects(memory_, layout);
      const Address version =
          dict_item(objects, objects.pointer(address, layout.interpreter_sys), "hexversion");
      if (objects.unsigned_int(version).value_or(0) >> 16 == 0x300U + layout.minor) return &layout;
    }
    return nullptr;
  }

  static constexpr size_t versions_without_cookie = 7;  // 3.6 to 3.12

  Target& target_;
  PageCache memory_{target_};
  std::vector<Layout> layouts_;
  uint64_t bytes_left_ = limits::runtime_search_bytes;
};

}  // namespace

std::optional<UnnamedRuntime> search_for_runtime(Target& target) {
  const std::vector<AddressRange> ranges = target.program_variables();
  Search search(target);
  for (const bool likely : {true, false}) {
    for (const AddressRange& range : ranges) {
      const std::string_view name = base_name(target.mapped_file(range.begin).view());
      if ((name.starts_with("python") || name.starts_with("libpython")) != likely) continue;
      if (auto found = search.in(range)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace unknot::python
