// Where the parser puts the next JSON value: a member of a snapshot, of any type that json_fields.h uses.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>
#include <variant>

#include "core/snapshot/json_fields.h"

namespace unknot {

struct JsonObjectStart {};
struct JsonArrayStart {};
using JsonEvent = std::variant<bool, int64_t, double, std::string_view, JsonObjectStart, JsonArrayStart>;

// A stack's frames gather here until its array ends.
struct StackBuilder {
  std::vector<Frame> frames;
  StackPool pool;
};

// A pointer to a value, and the functions that fill a value of its type. The default one ignores everything.
struct JsonSlot {
  void* value = nullptr;
  Stack* stack = nullptr;  // The same, if it is one.
  // False if the event does not suit the type.
  bool (*accept)(void*, const JsonEvent&) = [](void*, const JsonEvent&) { return true; };
  // The slot of an object's member, or of an array's element.
  JsonSlot (*child)(void*, std::string_view key, size_t index, StackBuilder&) = &no_child;
  void (*finish)(void*, StackBuilder&) = [](void*, StackBuilder&) {};

  static JsonSlot no_child(void*, std::string_view, size_t, StackBuilder&) { return {}; }
};

template <class T>
JsonSlot json_slot(T& value);

namespace json_reading {

template <class T>
concept HasFields = requires(T& value) { json_fields(value, [](auto&&...) {}); };

template <class T>
concept Sequence = requires(T& value) { value[0]; } && !std::same_as<T, std::string>;

inline bool parse(std::string_view text, uint64_t& number) {
  if (!text.starts_with("0x")) return false;
  const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), number, 16);
  return error == std::errc() && end == text.data() + text.size();
}

template <class T>
bool parse(std::string_view text, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const auto names = json_names(value);
    const auto name = std::ranges::find(names, text);
    if (name != names.end()) value = static_cast<T>(name - names.begin());
    return name != names.end();
  } else if constexpr (std::same_as<T, char>) {
    value = text.size() == 1 ? text.front() : '?';
    return true;
  } else if constexpr (std::same_as<T, Address>) {
    uint64_t number = 0;
    const bool valid = parse(text, number);
    value = Address(number);
    return valid;
  } else {
    value = T(text);
    return true;
  }
}

// A tool that holds every number as a double may write 4242 as 4242.0.
inline std::optional<int64_t> whole_number(const JsonEvent& event) {
  if (const auto* number = std::get_if<int64_t>(&event)) return *number;
  const auto* real = std::get_if<double>(&event);
  if (real == nullptr || std::abs(*real) > 0x1p53 || *real != std::trunc(*real)) return std::nullopt;
  return static_cast<int64_t>(*real);
}

template <class T>
bool accept(T& value, const JsonEvent& event) {
  if constexpr (HasFields<T> || std::same_as<T, std::vector<Variable>>) {
    return std::holds_alternative<JsonObjectStart>(event);
  } else if constexpr (Sequence<T> || std::same_as<T, Stack>) {
    return std::holds_alternative<JsonArrayStart>(event);
  } else if constexpr (std::same_as<T, bool> || std::same_as<T, double>) {
    if (const auto* number = std::get_if<int64_t>(&event); number && std::same_as<T, double>) {
      value = static_cast<T>(*number);
      return true;
    }
    if (std::holds_alternative<T>(event)) value = std::get<T>(event);
    return std::holds_alternative<T>(event);
  } else if constexpr (std::same_as<T, int> || std::same_as<T, int64_t>) {
    const auto number = whole_number(event);
    if (!number || !std::in_range<T>(*number)) return false;
    value = static_cast<T>(*number);
    return true;
  } else {
    const auto* text = std::get_if<std::string_view>(&event);
    return text != nullptr && parse(*text, value);
  }
}

template <class T>
bool accept(std::optional<T>& value, const JsonEvent& event) {
  return accept(value.emplace(), event);
}

template <class T>
JsonSlot child(T& value, std::string_view key, size_t index, StackBuilder& builder) {
  if constexpr (HasFields<T>) {
    JsonSlot slot;
    json_fields(value, [&](std::string_view name, auto& member, Written) {
      if (name == key) slot = json_slot(member);
    });
    return slot;
  } else if constexpr (std::same_as<T, Stack>) {
    return json_slot(builder.frames.emplace_back());
  } else if constexpr (std::same_as<T, std::vector<Variable>>) {
    return json_slot(value.emplace_back(Variable{.name = Text(key)}).value);
  } else if constexpr (requires { value.emplace_back(); }) {
    return json_slot(value.emplace_back());
  } else if constexpr (Sequence<T>) {
    return index < value.size() ? json_slot(value[index]) : JsonSlot{};
  } else {
    return {};
  }
}

template <class T>
JsonSlot child(std::optional<T>& value, std::string_view key, size_t index, StackBuilder& builder) {
  return child(*value, key, index, builder);
}

}  // namespace json_reading

template <class T>
JsonSlot json_slot(T& value) {
  JsonSlot slot{.value = &value};
  slot.accept = [](void* self, const JsonEvent& event) {
    return json_reading::accept(*static_cast<T*>(self), event);
  };
  slot.child = [](void* self, std::string_view key, size_t index, StackBuilder& builder) {
    return json_reading::child(*static_cast<T*>(self), key, index, builder);
  };
  if constexpr (std::same_as<T, Stack>) {
    slot.stack = &value;
    slot.finish = [](void* self, StackBuilder& builder) {
      *static_cast<Stack*>(self) = builder.pool.intern({builder.frames.begin(), builder.frames.end()});
      builder.frames.clear();
    };
  } else if constexpr (json_reading::Sequence<T> && requires { value.shrink_to_fit(); }) {
    slot.finish = [](void* self, StackBuilder&) { static_cast<T*>(self)->shrink_to_fit(); };
  }
  return slot;
}

}  // namespace unknot
