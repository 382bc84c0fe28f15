// Reads only the forms that compilers emit. libdw would do this, but macOS lacks it.
#include "lldb_plugin/frame_rule.h"

#include <string>
#include <vector>

#include "core/target/limits.h"

namespace unknot {

namespace {

using Kind = FrameRule::Place::Kind;

// Gives zeroes past the end, and remembers that.
struct Reader {
  std::string_view rest;
  bool overrun = false;

  std::string_view take(uint64_t count) {
    overrun = overrun || count > rest.size();
    const std::string_view front = rest.substr(0, count);
    rest.remove_prefix(front.size());
    return front;
  }
  uint64_t fixed(size_t size) {
    uint64_t value = 0;
    const std::string_view bytes = take(size);
    for (size_t index = bytes.size(); index-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[index]);
    return value;
  }
  uint64_t leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (int shift = 7; shift < 64; shift += 7) {
      const uint64_t byte = fixed(1);
      value |= (byte & 0x7F) << (shift - 7);
      if (byte < 0x80) return is_signed && byte >= 0x40 ? value | ~uint64_t{0} << shift : value;
    }
    overrun = true;
    return 0;
  }
};

Address relative(Address base, uint64_t offset) {
  return base + static_cast<uint64_t>(static_cast<int32_t>(offset));
}

// Runs call frame instructions up to the row of one offset in a function.
class RowFinder {
 public:
  RowFinder(uint64_t wanted, uint64_t code_unit, uint64_t data_unit, uint64_t return_column)
      : wanted_(wanted), code_unit_(code_unit), data_unit_(data_unit), return_column_(return_column) {}

  std::optional<FrameRule> run(Reader common, Reader own) {
    if (!run(common)) return std::nullopt;
    initial_ = row_;
    return run(own) ? std::optional(row_) : std::nullopt;
  }

 private:
  bool run(Reader& code) {
    while (!code.rest.empty() && offset_ <= wanted_) {
      if (!step(code)) return false;
    }
    return !code.overrun;
  }

  int64_t scaled(uint64_t value) const { return static_cast<int64_t>(value * data_unit_); }
  std::optional<size_t> index_of(uint64_t number) const {
    if (number == return_column_) return pc_register;
    return number < pc_register ? std::optional(number) : std::nullopt;
  }
  void place(uint64_t number, Kind kind, int64_t offset = 0) {
    if (const auto index = index_of(number)) row_.places[*index] = {kind, offset};
  }
  void restore(uint64_t number) {
    if (const auto index = index_of(number)) row_.places[*index] = initial_.places[*index];
  }

  // The comments are DWARF's names, without "DW_CFA_".
  bool step(Reader& code) {
    const uint64_t operation = code.fixed(1);
    const uint64_t operand = operation & 0x3F;
    // clang-format off
    switch (operation < 0x40 ? operation : operation & 0xC0) {
      case 0x00: break;                                                      // nop
      case 0x40: offset_ += operand * code_unit_; break;                     // advance_loc
      case 0x02: case 0x03: case 0x04:                                       // advance_loc1, 2, 4
        offset_ += code.fixed(size_t{1} << (operation - 2)) * code_unit_; break;
      case 0x80: place(operand, Kind::on_stack, scaled(code.leb128())); break;  // offset
      case 0x05: case 0x11: {                                                // offset_extended, _sf
        const uint64_t number = code.leb128();
        place(number, Kind::on_stack, scaled(code.leb128(operation == 0x11))); break;
      }
      case 0xC0: restore(operand); break;                                    // restore
      case 0x06: restore(code.leb128()); break;                              // restore_extended
      case 0x07: place(code.leb128(), Kind::undefined); break;               // undefined
      case 0x08: place(code.leb128(), Kind::unchanged); break;               // same_value
      case 0x09: place(code.leb128(), Kind::unknown); code.leb128(); break;  // register
      case 0x10: case 0x16:                                                  // expression, val_expression
        place(code.leb128(), Kind::unknown); code.take(code.leb128()); break;
      case 0x0A: remembered_.push_back(row_); break;                         // remember_state
      case 0x0B:                                                             // restore_state
        if (remembered_.empty()) return false;
        row_ = remembered_.back(); remembered_.pop_back(); break;
      case 0x0C: row_.cfa_register = code.leb128(); [[fallthrough]];         // def_cfa
      case 0x0E: row_.cfa_offset = static_cast<int64_t>(code.leb128()); break;  // def_cfa_offset
      case 0x12: row_.cfa_register = code.leb128(); [[fallthrough]];         // def_cfa_sf
      case 0x13: row_.cfa_offset = scaled(code.leb128(true)); break;         // def_cfa_offset_sf
      case 0x0D: row_.cfa_register = code.leb128(); break;                   // def_cfa_register
      case 0x0F: row_.cfa_register.reset(); code.take(code.leb128()); break; // def_cfa_expression
      case 0x2E: code.leb128(); break;                                       // GNU_args_size
      default: return false;
    }
    // clang-format on
    return true;
  }

  uint64_t wanted_, code_unit_, data_unit_, return_column_;
  uint64_t offset_ = 0;
  FrameRule row_, initial_;
  std::vector<FrameRule> remembered_;
};

// A CIE or an FDE, without its length. Empty if unreadable.
std::string record_at(Memory& memory, Address address) {
  const uint32_t length = memory.read<uint32_t>(address).value_or(0);
  return length > limits::frame_rule_bytes ? "" : memory.read_bytes(address + 4, length).value_or("");
}

std::optional<FrameRule> rule_in(Memory& memory, Address record, Address function, Address code) {
  const std::string own_bytes = record_at(memory, record);
  Reader own{own_bytes};
  const std::string common_bytes = record_at(memory, record + 4 - own.fixed(4));
  // The start also proves that addresses have the usual encoding.
  if (relative(record + 8, own.fixed(4)) != function || code - function >= own.fixed(4)) return std::nullopt;

  Reader common{common_bytes};
  common.take(5);  // Its id and version.
  if (!common.rest.starts_with('z')) return std::nullopt;
  common.take(common.rest.find('\0') + 1);
  const uint64_t code_unit = common.leb128();
  const uint64_t data_unit = common.leb128(true);
  constexpr uint64_t aarch64_link_register = 30;
  const uint64_t return_column = common.fixed(1);
  if (return_column != pc_register && return_column != aarch64_link_register) return std::nullopt;
  for (Reader* reader : {&common, &own}) reader->take(reader->leb128());  // For exceptions.
  const auto rule = RowFinder(code - function, code_unit, data_unit, return_column).run(common, own);
  return return_column == pc_register || (rule && rule->is_root()) ? rule : std::nullopt;
}

}  // namespace

std::optional<FrameRule> find_frame_rule(Memory& memory, Address table, Address code) {
  struct Header {
    uint32_t encodings, frames, count;
  };
  struct Entry {
    uint32_t function, record;
  };
  constexpr uint32_t usual_encodings = 0x3B031B01;
  const auto header = memory.read<Header>(table);
  if (!header || header->encodings != usual_encodings) return std::nullopt;
  std::optional<Entry> found;
  for (uint64_t low = 0, high = header->count; low < high;) {
    const uint64_t middle = (low + high) / 2;
    const auto entry = memory.read<Entry>(table + sizeof(Header) + middle * sizeof(Entry));
    if (!entry) return std::nullopt;
    if (relative(table, entry->function) > code) {
      high = middle;
    } else {
      found = entry;
      low = middle + 1;
    }
  }
  if (!found) return std::nullopt;
  return rule_in(memory, relative(table, found->record), relative(table, found->function), code);
}

std::optional<RegisterValues> FrameRule::caller(const RegisterValues& registers, Memory& memory) const {
  if (!cfa_register || *cfa_register >= registers.size() || !registers[*cfa_register]) return std::nullopt;
  const Address cfa(*registers[*cfa_register] + cfa_offset);
  RegisterValues outer;
  for (size_t number = 0; number < places.size(); ++number) {
    const Place& place = places[number];
    if (place.kind == Kind::unchanged && number != pc_register) outer[number] = registers[number];
    if (place.kind == Kind::on_stack) outer[number] = memory.read<uint64_t>(cfa + place.offset);
  }
  outer[sp_register] = cfa.value();
  if (outer[pc_register].value_or(0) == 0 || outer[sp_register] <= registers[sp_register])
    return std::nullopt;
  return outer;
}

std::optional<RegisterValues> interrupted_registers(Memory& memory, Address sp) {
  constexpr uint64_t registers_in_context = 40;
  constexpr std::array<size_t, 17> numbers{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
  const auto saved = memory.read<std::array<uint64_t, numbers.size()>>(sp + registers_in_context);
  if (!saved) return std::nullopt;
  RegisterValues registers;
  for (size_t index = 0; index < numbers.size(); ++index) registers[numbers[index]] = (*saved)[index];
  return registers;
}

}  // namespace unknot
