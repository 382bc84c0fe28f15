// Writes the PythonImage of a core to standard output, as a seed. Usage: record_python_image CORE
#include <iostream>
#include <map>

#include "core/python/dict.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/python_image.h"
#include "unwind/core_file/core_target.h"

namespace unknot::fuzz {
namespace {

template <class T>
void write_bytes(const T& value) {
  std::cout.write(reinterpret_cast<const char*>(&value), sizeof value);
}

class Recorder : public Memory {
 public:
  explicit Recorder(Memory& source) : source_(source) {}

  std::map<Address, Cell> cells;

  size_t read_some(Address address, std::span<std::byte> buffer) override {
    const size_t skipped = address.value() % Cell::size;
    Cell cell{address - skipped};
    if (!source_.read_exactly(cell.address, cell.bytes)) return 0;
    cells.emplace(cell.address, cell);
    return source_.read_some(address, buffer.first(std::min(buffer.size(), Cell::size - skipped)));
  }

 private:
  Memory& source_;
};

// A core that is thinned to these cells must still tell its version.
void touch_version(Memory& memory, python::Runtime runtime) {
  const python::Objects objects(memory, runtime.layout);
  const Address sys =
      objects.pointer(memory.follow(runtime.first_interpreter), runtime.layout.interpreter_sys);
  if (runtime.layout.minor <= 10) objects.unsigned_int(python::dict_item(objects, sys, "hexversion"));
  memory.read_bytes(runtime.state, Cell::size);
  python::adopt_published_offsets(runtime.layout, memory, runtime.state);
}

void record(const std::string& path) {
  ModuleCache modules;
  const auto target = open_core(open_regular_file(path), path, modules);
  require(target.has_value(), "the core can be opened");
  const python::Runtime runtime = python::find_runtime(**target, std::nullopt).value().value();
  Recorder recorder(**target);
  touch_version(recorder, runtime);
  read_every_object(recorder, runtime);
  write_bytes(ImageHeader{static_cast<uint32_t>(runtime.layout.minor), runtime.layout.free_threaded,
                          runtime.state, runtime.first_interpreter, runtime.running_thread});
  for (const auto& [address, cell] : recorder.cells) write_bytes(cell);
}

}  // namespace
}  // namespace unknot::fuzz

int main(int count, char** words) {
  unknot::fuzz::require(count == 2, "it is given one core");
  unknot::fuzz::record(words[1]);
}
