// asyncio ties futures to each other by callbacks alone, so the links are read from their closures.
#pragma once

#include <string_view>
#include <vector>

#include "core/python/locals.h"
#include "core/python/values/types.h"

namespace unknot::python {

// The first words of an object whose structure is private to its module. Any of them may be no pointer.
std::vector<Address> member_words(const Objects& objects, Address object);

// The variable that `callback` has captured, if it is the function of this qualified name. Otherwise null.
Address captured_by(Types& types, Locals& locals, Address callback, std::string_view function,
                    std::string_view variable);

// The future that shield() has put behind this one, or null.
Address shielded_by(Types& types, Locals& locals, Address future);

// The future or task that passes its result on to this one, as after wrap_future() or
// run_coroutine_threadsafe(), or null.
Address source_of(Types& types, Locals& locals, Address future);

}  // namespace unknot::python
