#include "core/torch/plain_data.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/snapshot/limits.h"

namespace unknot {

// The handler of the JSON parser's events.
class PlainDataFromJson {
 public:
  using Kind = PlainData::Kind;

  explicit PlainDataFromJson(PlainData& data) : data_(data) {}

  PlainData::Id root = PlainData::none;

  bool null() { return put(PlainData::none); }
  bool boolean(bool value) { return number_integer(value ? 1 : 0); }
  bool number_integer(int64_t value) { return put(data_.add(Kind::integer, value)); }
  bool number_unsigned(uint64_t value) { return number_integer(static_cast<int64_t>(value)); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return null(); }
  bool string(const std::string& text) { return put(data_.add(text)); }
  bool binary(const nlohmann::json::binary_t& /*bytes*/) { return null(); }
  bool key(const std::string& text) { return string(text); }
  bool start_object(size_t /*size*/) { return open(Kind::dictionary); }
  bool start_array(size_t /*size*/) { return open(Kind::list); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  static bool parse_error(size_t /*at*/, const std::string& /*token*/, const std::exception& /*error*/) {
    return false;
  }

 private:
  bool put(PlainData::Id value) {
    if (open_.empty())
      root = value;
    else
      data_.append(open_.back(), value);
    return !data_.is_full();
  }

  bool open(Kind kind) {
    const PlainData::Id container = data_.add(kind);
    const bool has_room = put(container);
    open_.push_back(container);
    return has_room && open_.size() <= limits::json_nesting;
  }

  PlainData& data_;
  std::vector<PlainData::Id> open_;
};

void PlainData::clear(size_t input_bytes) {
  constexpr int64_t steps_per_byte = 64;  // Two bytes can refer to a whole stack.
  values_.assign(1, {});
  links_.assign(1, {});
  strings_.clear();
  allowance_ = steps_per_byte * static_cast<int64_t>(input_bytes);
}

Result<PlainData::Id> PlainData::read_json(std::string_view text) {
  clear(text.size());
  PlainDataFromJson handler(*this);
  if (nlohmann::json::sax_parse(text, &handler)) return handler.root;
  return fail(is_full() ? fmt::format("it has more than {} values", limits::dump_values)
                        : "its JSON is cut short, damaged or nested too deeply");
}

PlainData::Id PlainData::field(Id dictionary, std::string_view name) {
  Id found = none;
  for_each_field(dictionary, [&](std::string_view key, Id value) { found = key == name ? value : found; });
  return found;
}

PlainData::Id PlainData::item(Id list, size_t index) {
  Id found = none;
  size_t place = 0;
  for_each_item(list, [&](Id value) { found = place++ == index ? value : found; });
  return found;
}

}  // namespace unknot
