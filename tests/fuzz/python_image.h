// An interpreter's memory as a small file: a header, then the cells that reading it touches, by address.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/python/runtime.h"

namespace unknot::fuzz {

struct ImageHeader {
  uint32_t minor = 0;
  uint32_t free_threaded = 0;
  Address state;
  Address first_interpreter;
  Address running_thread;
};

struct Cell {
  static constexpr size_t size = 32;

  Address address;
  std::array<std::byte, size> bytes{};
};

class PythonImage : public Memory {
 public:
  explicit PythonImage(std::string_view file);

  // Nothing if the header names no layout.
  std::optional<python::Runtime> runtime();
  size_t read_some(Address address, std::span<std::byte> buffer) override;

 private:
  ImageHeader header_;
  std::vector<Cell> cells_;
};

// Threads, frames, lines, variables, expressions, locks, `with` blocks, exceptions and tasks.
void read_every_object(Memory& memory, const python::Runtime& runtime);

}  // namespace unknot::fuzz
