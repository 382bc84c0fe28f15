// The opcodes of Python's pickle that only build data. Any other is refused, so none imports or calls.
#include <fmt/core.h>

#include "core/snapshot/limits.h"
#include "core/torch/plain_data.h"

namespace unknot {

class PickleMachine {
 public:
  using Id = PlainData::Id;
  using Kind = PlainData::Kind;

  PickleMachine(PlainData& data, std::string_view bytes) : data_(data), rest_(bytes), size_(bytes.size()) {}

  Result<Id> run() {
    while (!rest_.empty() && !is_damaged_) {
      const auto opcode = static_cast<uint8_t>(number(1));
      if (opcode == '.' && stack_.size() == 1 && marks_.empty()) return stack_.back();
      if (!step(opcode)) {
        return fail_as(ErrorKind::unrelated_input,
                       fmt::format("its pickle has the opcode {:#04x} at byte {}, which is not plain data",
                                   opcode, size_ - rest_.size() - 1),
                       "unknot never imports or calls what a pickle names.");
      }
      if (data_.is_full() || stack_.size() + memo_.size() > limits::dump_values)
        return fail(fmt::format("it has more than {} values", limits::dump_values));
    }
    return fail("its pickle is cut short or damaged");
  }

 private:
  // The names are those of Python's pickletools.
  bool step(uint8_t opcode) {
    switch (opcode) {
      case 0x80: take(1); break;                           // PROTO
      case 0x95: take(8); break;                           // FRAME
      case '.': is_damaged_ = true; break;                 // STOP, with values left over
      case 'N': push(PlainData::none); break;              // NONE
      case 0x88: push_integer(1); break;                   // NEWTRUE
      case 0x89: push_integer(0); break;                   // NEWFALSE
      case 'K': push_integer(number(1)); break;            // BININT1
      case 'M': push_integer(number(2)); break;            // BININT2
      case 'J': push_signed(4); break;                     // BININT
      case 0x8a: push_signed(number(1)); break;            // LONG1
      case 'G': push_skipped(8); break;                    // BINFLOAT
      case 0x8c: push(data_.add(take(number(1)))); break;  // SHORT_BINUNICODE
      case 'X': push(data_.add(take(number(4)))); break;   // BINUNICODE
      case '}': push(data_.add(Kind::dictionary)); break;  // EMPTY_DICT
      case ']':                                            // EMPTY_LIST
      case ')': push(data_.add(Kind::list)); break;        // EMPTY_TUPLE
      case '(': mark(); break;                             // MARK
      case 't': make_tuple(since_mark()); break;           // TUPLE
      case 0x85:
      case 0x86:
      case 0x87: make_tuple(opcode - 0x84U); break;             // TUPLE1 to TUPLE3
      case 'a': extend(Kind::list, 1); break;                   // APPEND
      case 'e': extend(Kind::list, since_mark()); break;        // APPENDS
      case 's': extend(Kind::dictionary, 2); break;             // SETITEM
      case 'u': extend(Kind::dictionary, since_mark()); break;  // SETITEMS
      case 'q': remember(number(1)); break;                     // BINPUT
      case 'r': remember(number(4)); break;                     // LONG_BINPUT
      case 0x94: remember(memo_.size()); break;                 // MEMOIZE
      case 'h': recall(number(1)); break;                       // BINGET
      case 'j': recall(number(4)); break;                       // LONG_BINGET
      default: return false;
    }
    return true;
  }

  bool require(bool condition) {
    is_damaged_ = is_damaged_ || !condition;
    return condition;
  }

  std::string_view take(uint64_t count) {
    if (!require(count <= rest_.size())) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(uint64_t width) {
    uint64_t value = 0;
    for (unsigned shift = 0; const char byte : take(width)) {
      value |= uint64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return value;
  }

  void push(Id value) { stack_.push_back(value); }
  void push_integer(uint64_t bits) { push(data_.add(Kind::integer, static_cast<int64_t>(bits))); }

  void push_skipped(uint64_t width) {
    take(width);
    push(PlainData::none);
  }

  void push_signed(uint64_t width) {
    if (width > sizeof(int64_t)) return push_skipped(width);
    const uint64_t sign = width > 0 ? uint64_t{1} << (8 * width - 1) : 0;
    push_integer((number(width) ^ sign) - sign);
  }

  void mark() {
    if (require(marks_.size() < limits::json_nesting)) marks_.push_back(stack_.size());
  }

  size_t since_mark() {
    if (!require(!marks_.empty() && marks_.back() <= stack_.size())) return 0;
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void move_into(Id container, size_t count) {
    for (size_t i = stack_.size() - count; i < stack_.size(); ++i) data_.append(container, stack_[i]);
    stack_.resize(stack_.size() - count);
  }

  void make_tuple(size_t count) {
    if (!require(count <= stack_.size())) return;
    const Id tuple = data_.add(Kind::list);
    move_into(tuple, count);
    push(tuple);
  }

  void extend(Kind kind, size_t count) {
    if (!require(count < stack_.size() && (kind == Kind::list || count % 2 == 0))) return;
    const Id container = stack_[stack_.size() - count - 1];
    if (require(data_.kind(container) == kind)) move_into(container, count);
  }

  // Picklers number the slots in order, so the memo cannot outgrow the input.
  void remember(uint64_t slot) {
    if (!require(!stack_.empty() && slot <= memo_.size())) return;
    (slot == memo_.size() ? memo_.emplace_back() : memo_[slot]) = stack_.back();
  }

  void recall(uint64_t slot) {
    if (require(slot < memo_.size())) push(memo_[slot]);
  }

  PlainData& data_;
  std::string_view rest_;
  size_t size_;
  std::vector<Id> stack_;
  std::vector<Id> memo_;
  std::vector<size_t> marks_;
  bool is_damaged_ = false;
};

Result<PlainData::Id> PlainData::read_pickle(std::string_view bytes) {
  clear(bytes.size());
  return PickleMachine(*this, bytes).run();
}

}  // namespace unknot
