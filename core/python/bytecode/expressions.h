// What instructions operate on, rebuilt by running them on a stack of expressions instead of objects.
#pragma once

#include <span>
#include <vector>

#include "core/python/bytecode/instructions.h"
#include "core/python/locals.h"

namespace unknot::limits {
inline constexpr size_t expression_terms = 256;  // In one expression, with each repetition counted.
}  // namespace unknot::limits

namespace unknot::python {

// An index into Operands::terms. Equal expressions have the same one.
using TermId = size_t;
inline constexpr TermId unknown_term = 0;

struct Term {
  enum class Kind : uint8_t {
    unknown,
    null,       // The filler beside a function that is no method.
    local,      // `name`, in slot `number`.
    global,     // `name`; also a variable of a module or class body.
    constant,   // At the address `number`, if it has one.
    integer,    // `number`; also True and False.
    attribute,  // parts[0].name
    item,       // parts[0][parts[1]]
    call,       // parts[0](parts[1], ...)
    computed,   // By an operator, from `parts`.
  };

  Kind kind = Kind::unknown;
  int64_t number = 0;
  std::string name;
  std::vector<TermId> parts;

  auto operator<=>(const Term&) const = default;
};

struct CallSite {
  size_t instruction = 0;
  size_t completed_by = 0;  // The call itself, or the end of the `await` on its result.
  TermId function = unknown_term;
  std::vector<TermId> arguments;      // One unknown for all that are unpacked.
  std::vector<std::string> keywords;  // Of the last arguments.
};

struct Assignment {
  size_t instruction = 0;
  TermId target = unknown_term;
  TermId value = unknown_term;
};

struct Operands {
  std::vector<Term> terms;
  std::vector<TermId> values;  // By instruction: the attribute, item or result it makes, or what it tests.
  std::vector<CallSite> calls;
  std::vector<Assignment> assignments;

  // Whether `part` is `whole`, or occurs in it.
  bool contains(TermId whole, TermId part) const;
};

Operands trace_operands(const Objects& objects, Address code, const SlotLayout& slots,
                        std::span<const Instruction> instructions);

}  // namespace unknot::python
