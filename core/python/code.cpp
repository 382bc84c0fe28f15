#include "core/python/code.h"

#include <utility>

#include "core/python/limits.h"

namespace unknot::python {

std::shared_ptr<const Code> CodeReader::read(Address address) {
  const auto [known, is_new] = known_.try_emplace(address);
  if (!is_new) return known->second;
  if (earlier_ == nullptr) return known->second = copy(address);
  const Layout& layout = objects_.layout;
  size_t parts = 0;
  for (const Field* part :
       {&layout.code_name, &layout.code_file, &layout.code_line_table, &layout.code_first_line})
    parts = mix_hash(parts, objects_.get(address, *part).value_or(0));
  if (earlier_->size() >= limits::cached_code_objects) earlier_->clear();
  auto& [its_parts, code] = (*earlier_)[address];
  if (std::exchange(its_parts, parts) != parts || !code) code = copy(address);
  return known->second = code;
}

std::shared_ptr<const Code> CodeReader::copy(Address address) const {
  const Layout& layout = objects_.layout;
  const auto name = objects_.text(objects_.pointer(address, layout.code_name));
  const auto file = objects_.text(objects_.pointer(address, layout.code_file));
  if (!name || !file) return nullptr;
  const Address table = objects_.pointer(address, layout.code_line_table);
  const auto line_table = objects_.bytes(table, limits::line_table_bytes);
  const int64_t first_line =
      line_table ? objects_.get_signed(address, layout.code_first_line).value_or(0) : 0;
  return std::make_shared<const Code>(Code{
      .address = address,
      .name = Text(*name),
      .qualname = Text(objects_.text(objects_.pointer(address, layout.code_qualname)).value_or("")),
      .file = Text(*file),
      .first_line = static_cast<int>(first_line),
      .line_table = line_table.value_or(""),
  });
}

}  // namespace unknot::python
