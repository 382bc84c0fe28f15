#include "tests/fuzz/python_image.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/python/bytecode/lock_calls.h"
#include "core/python/bytecode/loops.h"
#include "core/python/line_table.h"
#include "core/python/lock_objects.h"
#include "core/python/qualnames.h"
#include "core/python/references.h"
#include "core/python/tasks/tasks.h"
#include "core/python/values/evaluate.h"
#include "core/python/values/exceptions.h"
#include "core/python/with_blocks.h"
#include "tests/fuzz/fuzzer.h"

namespace unknot::fuzz {
namespace {

using namespace python;

// The names are those of fixtures/damage/scene.py.
constexpr std::array expressions{"table['deep'][0].x", "table[7]",  "numbers[-1]", "queue[70]",     "text[2]",
                                 "point.__dict__",     "pair.left", "raw[1]",      "slotted.first", "len"};

class ObjectReader {
 public:
  ObjectReader(Memory& memory, const Layout& layout) : objects_(memory, layout) {}

  void read(const Runtime& runtime) {
    const Interpreters interpreters = read_interpreters(objects_, runtime);
    for (const ThreadState& thread : interpreters.threads) read_thread(thread);
    if (objects_.layout.minor >= 8) read_tasks(types_, interpreters);
  }

 private:
  void read_thread(const ThreadState& thread) {
    if (const Address exception = handled_exception(types_, thread.address)) {
      exception_type_name(*types_.of(exception));
      exception_message(types_, exception);
    }
    if (objects_.layout.minor <= 10) qualnames_.learn_from(thread.stack);
    for (const PythonFrame& frame : thread.stack.frames) {
      read_frame(frame);
      loops_.loop_around(frame, thread.interpreter);
    }
    loops_.remaining_actions(thread.stack.frames, thread.interpreter);
  }

  void read_frame(const PythonFrame& frame) {
    line_at(objects_.layout.minor, frame.code->line_table, frame.code->first_line, frame.offset);
    if (objects_.layout.minor <= 10) qualnames_.of(frame);
    const std::vector<NamedValue> variables = locals_.of(frame);
    for (const auto& [name, value] : variables) {
      if (!name.view().starts_with("__")) require_harmless(repr(types_, value, report_repr));
      locks_.behind(value);
    }
    for (const EnteredManager& manager : with_blocks_.entered_by(frame)) {
      if (locks_.at(manager.object)) references_.name_of(manager.object, {&frame, 1});
    }
    lock_calls_.enters_with(frame);
    for (const Address lock : lock_calls_.locks_handled_by(frame).value_or(std::vector<Address>())) {
      lock_calls_.may_release(lock, frame);
      lock_calls_.may_have_released(lock, frame);
      lock_calls_.may_have_acquired(lock, frame);
    }
    lock_calls_.open_in(frame);
    if (frame.code->name != "hold_values") return;
    for (const char* expression : expressions) {
      if (const auto value = evaluate(types_, &frame, expression)) require_harmless(*value);
    }
  }

  Objects objects_;
  Types types_{objects_};
  Locals locals_{objects_};
  Qualnames qualnames_{objects_};
  LockObjects locks_{objects_};
  References references_{objects_, locals_};
  WithBlocks with_blocks_{objects_, locals_};
  LockCalls lock_calls_{types_, locals_};
  LoopReader loops_{types_, locals_};
};

const std::optional<Layout>& known_layout(int minor, bool free_threaded) {
  static std::map<std::pair<int, bool>, std::optional<Layout>> layouts;
  const auto [known, is_new] = layouts.try_emplace({minor, free_threaded});
  if (is_new) known->second = builtin_layout(minor, free_threaded);
  return known->second;
}

}  // namespace

PythonImage::PythonImage(std::string_view file) {
  if (file.size() < sizeof header_ + sizeof(Cell)) return;
  std::memcpy(&header_, file.data(), sizeof header_);
  cells_.resize((file.size() - sizeof header_) / sizeof(Cell));
  std::memcpy(cells_.data(), file.data() + sizeof header_, cells_.size() * sizeof(Cell));
  // A cell whose address was mutated out of order would hide its neighbours from the search.
  for (size_t i = 1; i + 1 < cells_.size(); ++i) {
    const bool stray = cells_[i].address < cells_[i - 1].address || cells_[i].address > cells_[i + 1].address;
    if (stray && cells_[i - 1].address <= cells_[i + 1].address) cells_[i] = cells_[i - 1];
  }
}

std::optional<Runtime> PythonImage::runtime() {
  const auto& layout = known_layout(static_cast<int>(header_.minor % 32), header_.free_threaded != 0);
  if (!layout) return std::nullopt;
  Runtime runtime{.layout = *layout,
                  .state = header_.state,
                  .first_interpreter = header_.first_interpreter,
                  .running_thread = header_.running_thread};
  if (!adopt_published_offsets(runtime.layout, *this, runtime.state)) return std::nullopt;
  return runtime;
}

size_t PythonImage::read_some(Address address, std::span<std::byte> buffer) {
  const size_t skipped = address.value() % Cell::size;
  const auto cell = std::ranges::lower_bound(cells_, address - skipped, {}, &Cell::address);
  if (cell == cells_.end() || cell->address != address - skipped) return 0;
  const size_t count = std::min(buffer.size(), Cell::size - skipped);
  std::copy_n(cell->bytes.data() + skipped, count, buffer.data());
  return count;
}

void read_every_object(Memory& memory, const Runtime& runtime) {
  ObjectReader(memory, runtime.layout).read(runtime);
}

}  // namespace unknot::fuzz
