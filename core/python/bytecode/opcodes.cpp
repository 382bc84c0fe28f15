#include "core/python/bytecode/opcodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>

#include "core/base/embedded.h"
#include "core/rules/pattern.h"

namespace unknot::python {
namespace {

struct OpcodeFamily {
  std::string_view glob;
  Operation operation;
  uint8_t implied_argument = 0;
};

// The first that matches wins.
constexpr OpcodeFamily opcode_families[] = {
    {"CACHE", Operation::invalid},
    {"ENTER_EXECUTOR", Operation::invalid},  // The JIT keeps the real instruction in a private structure.
    {"EXTENDED_ARG", Operation::extended_argument},
    {"INSTRUMENTED_LINE", Operation::hidden_by_line_event},
    {"INSTRUMENTED_INSTRUCTION", Operation::hidden_by_instruction_event},
    {"NOP", Operation::nothing},
    {"NOT_TAKEN", Operation::nothing},
    {"RESUME", Operation::nothing},
    {"PRECALL", Operation::nothing},
    {"MAKE_CELL", Operation::nothing},
    {"COPY_FREE_VARS", Operation::nothing},
    {"POP_BLOCK", Operation::nothing},
    {"PUSH_EXC_INFO", Operation::handle_exception},
    {"POP_EXCEPT", Operation::handle_exception},
    {"*_EXC_MATCH", Operation::handle_exception},
    {"BEGIN_FINALLY", Operation::handle_exception},
    {"POP_FINALLY", Operation::handle_exception},
    {"LOAD_FAST*_LOAD_FAST*", Operation::load_two_locals},
    {"LOAD_FAST_AND_CLEAR", Operation::other},
    {"LOAD_FAST*", Operation::load_local},
    {"LOAD_DEREF", Operation::load_cell},
    {"LOAD_GLOBAL", Operation::load_global},
    {"LOAD_NAME", Operation::load_name},
    {"LOAD_CONST", Operation::load_constant},
    {"LOAD_SMALL_INT", Operation::load_integer},
    {"LOAD_COMMON_CONSTANT", Operation::load_common_constant},
    {"LOAD_ATTR", Operation::load_attribute},
    {"LOAD_METHOD", Operation::load_method},
    {"BINARY_SUBSCR", Operation::load_item},
    {"STORE_FAST", Operation::store_local},
    {"STORE_DEREF", Operation::store_cell},
    {"STORE_GLOBAL", Operation::store_name},
    {"STORE_NAME", Operation::store_name},
    {"STORE_ATTR", Operation::store_attribute},
    {"STORE_SUBSCR", Operation::store_item},
    {"STORE_FAST_STORE_FAST", Operation::store_two_locals},
    {"STORE_FAST_LOAD_FAST", Operation::store_and_load_local},
    {"PUSH_NULL", Operation::push_null},
    {"POP_TOP", Operation::pop},
    {"COPY", Operation::copy},
    {"DUP_TOP", Operation::copy, 1},
    {"SWAP", Operation::swap},
    {"ROT_TWO", Operation::rotate, 2},
    {"ROT_THREE", Operation::rotate, 3},
    {"ROT_FOUR", Operation::rotate, 4},
    {"BUILD_*_UNPACK*", Operation::other},
    {"BUILD_*", Operation::compute},
    {"BINARY_*", Operation::compute},
    {"INPLACE_*", Operation::compute},
    {"UNARY_*", Operation::compute},
    {"FORMAT_*", Operation::compute},
    {"CONVERT_VALUE", Operation::compute},
    {"COMPARE_OP", Operation::compute},
    {"CONTAINS_OP", Operation::compute},
    {"IS_OP", Operation::compute},
    {"TO_BOOL", Operation::compute},
    {"KW_NAMES", Operation::keyword_names},
    {"CALL", Operation::call},
    {"CALL_METHOD", Operation::call},
    {"CALL_KW", Operation::call_with_keywords},
    {"CALL_FUNCTION", Operation::call_function},
    {"CALL_FUNCTION_KW", Operation::call_function_with_keywords},
    {"CALL_FUNCTION_EX", Operation::call_unpacking},
    {"GET_AWAITABLE", Operation::await},
    {"SEND", Operation::send},
    {"END_SEND", Operation::end_await},
    {"YIELD_FROM", Operation::end_await},
    {"BEFORE_WITH", Operation::enter_with},
    {"LOAD_SPECIAL", Operation::enter_with},
    {"POP_JUMP_*", Operation::branch},
    {"JUMP_IF_*_OR_POP", Operation::branch_or_pop},
    {"JUMP_*", Operation::jump},
    {"RETURN_VALUE", Operation::return_value},
    {"RETURN_CONST", Operation::return_value},
    {"RAISE_VARARGS", Operation::raise},
    {"RERAISE", Operation::raise},
    {"SETUP_EXCEPT", Operation::setup_try},
    {"SETUP_FINALLY", Operation::setup_try},
    {"SETUP_*WITH", Operation::setup_with},
    {"SETUP_LOOP", Operation::setup_loop},
    {"BREAK_LOOP", Operation::break_loop},
    {"CONTINUE_LOOP", Operation::continue_loop},
    {"CALL_FINALLY", Operation::call_finally},
    {"END_FINALLY", Operation::end_finally},
    {"*", Operation::other},
};

OpcodeTable parse_opcode_table(std::string_view text) {
  constexpr std::array<std::string_view, 4> jumps{"", "absolute", "forward", "backward"};
  const auto json = nlohmann::json::parse(text);
  OpcodeTable table{.subscript_operator = json.at("subscript_operator"),
                    .common_integers = json.at("common_integers")};
  for (const auto& row : json.at("opcodes")) {
    const std::string name = row.at(1);
    const auto* family = std::ranges::find_if(
        opcode_families, [&](const OpcodeFamily& each) { return glob_matches(each.glob, name); });
    table.opcodes.at(row.at(0)) = {
        .name = name,
        .operation = family->operation,
        .jump = static_cast<Jump>(std::ranges::find(jumps, row.at(3).get<std::string>()) - jumps.begin()),
        .caches = row.at(2),
        .implied_argument = family->implied_argument,
        .stack_effects = row.at(4),
    };
  }
  return table;
}

}  // namespace

int64_t Opcode::stack_effect(uint32_t argument) const {
  const size_t last = stack_effects.size() - 1;
  if (argument <= last) return stack_effects[argument];
  const int64_t step = last == 0 ? 0 : stack_effects[last] - stack_effects[last - 1];
  return stack_effects[last] + step * static_cast<int64_t>(argument - last);
}

const OpcodeTable* opcode_table(int minor) {
  static std::mutex mutex;
  static std::map<int, OpcodeTable> parsed;
  const std::scoped_lock lock(mutex);
  if (const auto known = parsed.find(minor); known != parsed.end()) return &known->second;
  const auto files = builtin_opcodes();
  const auto file = std::ranges::find(files, fmt::format("3.{}.json", minor), &EmbeddedFile::name);
  return file == files.end() ? nullptr : &(parsed[minor] = parse_opcode_table(file->content));
}

}  // namespace unknot::python
