#include "core/target/processor/x86_64_instruction.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace unknot::x86_64 {
namespace {

// What follows each opcode. m: a ModRM byte. b, w, z: an immediate of 1, 2 or 4 bytes, where z shrinks to 2
// after the size prefix. B, Z: both. j: always 4 bytes. e: 3. a: 8. v: as wide as the operand. x: invalid.
constexpr std::string_view plain_map =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx"
    "................"
    "xxxmxxxxzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbjjxb...."
    "x.xx..mm......mm";
constexpr std::string_view escaped_map =
    "mmmmx.....x.xm.x"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmxxmmmm"
    "jjjjjjjjjjjjjjjj"
    "mmmmmmmmmmmmmmmm"
    "...mBmxx...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";
static_assert(plain_map.size() == 256 && escaped_map.size() == 256);

constexpr uint32_t escaped = 0x0F00, other_map = 0xFFFF;
constexpr size_t longest_instruction = 15;

class Decoder {
 public:
  Decoder(std::span<const uint8_t> code, Address address)
      : address_(address), bytes_(code.first(std::min(code.size(), longest_instruction))) {}

  std::optional<Instruction> decode() {
    const char form = read_opcode();
    if (form == 'x') return std::nullopt;
    const uint32_t opcode = result_.opcode;
    result_.wide = (rex_ & 8) != 0;
    result_.reg = static_cast<int>(opcode & 7) | (rex_ & 1) << 3;
    if (form == 'm' || form == 'B' || form == 'Z') read_operands();
    const bool tests = (opcode == 0xF6 || opcode == 0xF7) && result_.extension < 2;
    result_.immediate = take_signed(immediate_size(!tests ? form : opcode == 0xF6 ? 'b' : 'z'));
    result_.next = address_ + used_;
    return used_ <= bytes_.size() ? std::optional(result_) : std::nullopt;
  }

 private:
  uint8_t take() { return used_++ < bytes_.size() ? bytes_[used_ - 1] : 0; }

  int64_t take_signed(size_t size) {
    uint64_t value = 0;
    for (size_t index = 0; index < size; ++index) value |= uint64_t{take()} << 8 * index;
    const size_t unused = 64 - 8 * size;
    return size == 0 ? 0 : static_cast<int64_t>(value << unused) >> unused;
  }

  char read_opcode() {
    constexpr std::string_view prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    uint8_t byte = take();
    for (; prefixes.find(static_cast<char>(byte)) != std::string_view::npos || byte >> 4 == 4;
         byte = take()) {
      narrow_ |= byte == 0x66;
      rex_ = byte >> 4 == 4 ? byte : 0;
    }
    int map = 0;
    if (byte == 0x0F) {
      byte = take();
      result_.opcode = escaped | byte;
      if (byte != 0x38 && byte != 0x3A) return escaped_map[byte];
      map = byte == 0x38 ? 2 : 3;
    } else if (byte == 0xC5 || byte == 0xC4 || byte == 0x62) {  // The prefixes of AVX and AVX-512.
      const uint8_t first = take();
      map = byte == 0xC5 ? 1 : first & 7;
      used_ += byte == 0xC5 ? 0 : byte == 0xC4 ? 1 : 2;
    } else {
      result_.opcode = byte;
      return plain_map[byte];
    }
    byte = take();
    result_.opcode = other_map;
    if (map != 1) return map == 3 ? 'B' : 'm';
    return escaped_map[byte] == 'B' || byte == 0x77 ? escaped_map[byte] : 'm';
  }

  void read_operands() {
    const uint8_t fields = take();
    const int mode = fields >> 6;
    int low = fields & 7;
    result_.extension = fields >> 3 & 7;
    result_.reg = result_.extension | (rex_ & 4) << 1;
    if (mode == 3) {
      result_.direct = low | (rex_ & 1) << 3;
      return;
    }
    result_.from_next = mode == 0 && low == 5;
    bool indexed = false;
    if (low == 4) {
      const uint8_t scaled = take();
      indexed = ((scaled >> 3 & 7) | (rex_ & 2) << 2) != rsp;
      low = scaled & 7;
    }
    const bool has_base = mode != 0 || low != 5;
    result_.displacement = take_signed(mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base && !indexed) result_.base = low | (rex_ & 1) << 3;
  }

  size_t immediate_size(char form) const {
    const size_t usual = narrow_ && !result_.wide ? 2 : 4;
    switch (form) {
      case 'b':
      case 'B': return 1;
      case 'w': return 2;
      case 'e': return 3;
      case 'j': return 4;
      case 'z':
      case 'Z': return usual;
      case 'v': return result_.wide ? 8 : usual;
      case 'a': return 8;
      default: return 0;
    }
  }

  Address address_;
  std::span<const uint8_t> bytes_;
  size_t used_ = 0;
  int rex_ = 0;
  bool narrow_ = false;
  Instruction result_;
};

}  // namespace

// Those on single bytes and on vectors are left out: no compiler moves a stack pointer with them.
int Instruction::destination() const {
  const auto among = [&](std::initializer_list<uint32_t> codes) {
    return std::ranges::count(codes, opcode) > 0;
  };
  const bool is_arithmetic = opcode < 0x38 && (opcode & 5) == 1;
  if (is_arithmetic) return (opcode & 2) != 0 ? reg : direct;
  if (opcode >> 3 == 0xB8 >> 3 || opcode >> 3 == 0x90 >> 3 || opcode >> 4 == 0x0F4 ||
      among({0x63, 0x69, 0x6B, 0x87, 0x8B, 0x8D, 0x0FAF, 0x0FB6, 0x0FB7, 0x0FBE, 0x0FBF})) {
    return opcode == 0x90 && reg == rax ? no_register : reg;
  }
  const bool changes_operand = among({0x89, 0xC1, 0xC7, 0xD1, 0xD3}) ||
                               (among({0x81, 0x83}) && extension != 7) ||
                               (opcode == 0xF7 && extension / 2 == 1) || (opcode == 0xFF && extension < 2);
  return changes_operand ? direct : no_register;
}

std::optional<Instruction> decode(Memory& memory, Address address) {
  std::array<uint8_t, longest_instruction> code{};
  size_t size = 0;
  // An instruction may cross the end of a page, or be the last one that is mapped.
  while (size < code.size()) {
    const size_t count =
        memory.read_some(address + size, std::as_writable_bytes(std::span(code).subspan(size)));
    if (count == 0) break;
    size += count;
  }
  return decode(std::span(code).first(size), address);
}

std::optional<Instruction> decode(std::span<const uint8_t> code, Address address) {
  return Decoder(code, address).decode();
}

}  // namespace unknot::x86_64
