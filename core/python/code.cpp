#include "core/python/code.h"
#include "core/python/limits.h"

namespace unknot::python {

std::shared_ptr<const Code> CodeReader::read(Address address) {
  const auto [known, is_new] = known_.try_emplace(address);
  if (!is_new) return known->second;
  const Layout& layout = objects_.layout;
  const auto name = objects_.text(objects_.pointer(address, layout.code_name));
  const auto file = objects_.text(objects_.pointer(address, layout.code_file));
  if (!name || !file) return nullptr;
  const Address table = objects_.pointer(address, layout.code_line_table);
  const auto line_table = objects_.bytes(table, limits::line_table_bytes);
  const int64_t first_line =
      line_table ? objects_.get_signed(address, layout.code_first_line).value_or(0) : 0;
  known->second = std::make_shared<const Code>(Code{
      .address = address,
      .name = Text(*name),
      .qualname = Text(objects_.text(objects_.pointer(address, layout.code_qualname)).value_or("")),
      .file = Text(*file),
      .first_line = static_cast<int>(first_line),
      .line_table = line_table.value_or(""),
  });
  return known->second;
}

}  // namespace unknot::python
