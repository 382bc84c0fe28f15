// Numbers, strings, lists and dictionaries, read from a pickle or from JSON. Nothing in either is run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace unknot::limits {
inline constexpr size_t dump_values = 20'000'000;  // Values, references to them, and memo slots.
}  // namespace unknot::limits

namespace unknot {

// Values refer to each other by index, so no nesting makes anything recurse. A pickle may share one value
// many times or nest it in itself, so all walks draw on one allowance that grows with the input.
class PlainData {
 public:
  using Id = uint32_t;
  enum class Kind : uint8_t { other, integer, string, list, dictionary };
  static constexpr Id none = 0;

  // Each gives the outermost value, and forgets what was read before.
  Result<Id> read_pickle(std::string_view bytes);
  Result<Id> read_json(std::string_view text);

  Kind kind(Id id) const { return values_[id].kind; }
  // Booleans are 0 and 1.
  std::optional<int64_t> integer(Id id) const {
    return kind(id) == Kind::integer ? std::optional(values_[id].number) : std::nullopt;
  }
  std::string_view string(Id id) const {
    if (kind(id) != Kind::string) return {};
    return {strings_.data() + values_[id].first, static_cast<size_t>(values_[id].number)};
  }

  template <class Visit>
  void for_each_item(Id list, Visit visit) {
    if (kind(list) != Kind::list) return;
    for (Id link = values_[list].first; link != none && spend(1); link = links_[link].next)
      visit(links_[link].value);
  }

  template <class Visit>
  void for_each_field(Id dictionary, Visit visit) {
    if (kind(dictionary) != Kind::dictionary) return;
    for (Id key = values_[dictionary].first; key != none && spend(1); key = links_[links_[key].next].next)
      visit(string(links_[key].value), links_[links_[key].next].value);
  }

  Id field(Id dictionary, std::string_view name);
  Id item(Id list, size_t index);

  // False once the allowance is used up. Then walks end early, and what they gave is incomplete.
  bool spend(size_t steps) { return (allowance_ -= static_cast<int64_t>(steps)) >= 0; }

 private:
  friend class PickleMachine;
  friend class PlainDataFromJson;

  struct Value {
    Kind kind = Kind::other;
    Id first = none;     // A container's first link, or where a string starts.
    int64_t number = 0;  // Or a container's last link, or a string's length.
  };
  struct Link {
    Id value = none;
    Id next = none;
  };

  void clear(size_t input_bytes);
  bool is_full() const { return values_.size() + links_.size() > limits::dump_values; }

  Id add(Kind kind, int64_t number = 0) {
    values_.push_back({kind, none, number});
    return static_cast<Id>(values_.size() - 1);
  }
  Id add(std::string_view text) {
    const Id id = add(Kind::string, std::ssize(text));
    values_.back().first = static_cast<Id>(strings_.size());
    strings_.append(text);
    return id;
  }
  void append(Id container, Id value) {
    const auto link = static_cast<Id>(links_.size());
    links_.push_back({value});
    Value& owner = values_[container];
    (owner.first == none ? owner.first : links_[static_cast<size_t>(owner.number)].next) = link;
    owner.number = link;
  }

  std::vector<Value> values_;
  std::vector<Link> links_;
  std::string strings_;
  int64_t allowance_ = 0;
};

}  // namespace unknot
