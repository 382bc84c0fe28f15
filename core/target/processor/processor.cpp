#include "core/target/processor/processor.h"

namespace unknot {

std::span<const Processor* const> known_processors() {
  static const std::array all{&x86_64_processor(), &aarch64_processor()};
  return all;
}

const Processor& processor_of(Architecture architecture) {
  return architecture == Architecture::aarch64 ? aarch64_processor() : x86_64_processor();
}

const Processor* processor_of_elf(uint16_t machine) {
  for (const Processor* processor : known_processors()) {
    if (processor->elf_machine == machine) return processor;
  }
  return nullptr;
}

const Processor& own_processor() {
#ifdef __aarch64__
  return aarch64_processor();
#else
  return x86_64_processor();
#endif
}

SystemCall system_call_in(const FrameRegisters& frame, int64_t number) {
  SystemCall call{.number = number};
  for (size_t index = 0; index < call.arguments.size(); ++index)
    call.arguments[index] = frame.get(frame.processor().system_call_arguments[index]).value_or(0);
  return call;
}

}  // namespace unknot
