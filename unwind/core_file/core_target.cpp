#include "unwind/core_file/core_target.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/target/page_cache.h"
#include "unwind/core_file/core_command.h"
#include "unwind/core_file/core_files.h"
#include "unwind/core_file/core_gaps.h"
#include "unwind/core_file/core_mappings.h"
#include "unwind/elf/auxiliary_vector.h"
#include "unwind/limits.h"
#include "unwind/unwinding_target.h"

namespace unknot {
namespace {

class CoreTarget final : public UnwindingTarget {
 public:
  CoreTarget(Descriptor file, CoreContents core, const std::string& path, ModuleCache& modules,
             const FileSearch& search)
      : file_(std::move(file)),
        core_(std::move(core)),
        dumped_(bytes_, std::move(core_.segments)),
        files_(core_, dumped_, path, modules, search),
        keeps_changes_(!core_.is_minidump && has_private_memory(core_, dumped_)) {
    const Address entry = auxiliary_value(core_.auxiliary_vector, AT_ENTRY);
    space().set_mappings(mappings_of(core_, dumped_),
                         entry || core_.modules.empty() ? entry : core_.modules.front().range.begin);
    list_threads();
    core_.command = whole_command(core_, dumped_);
    for (std::string& gap : describe_gaps(core_, dumped_, path, bytes_.size())) warn(std::move(gap));
  }

  size_t read_some(Address address, std::span<std::byte> buffer) override {
    if (const size_t count = dumped_.read_some(address, buffer)) return count;
    // Cores leave out what the process has not changed in a file's mapping.
    LoadedModule* loaded = space().module_at(address);
    Module* module = loaded != nullptr ? space().open(*loaded) : nullptr;
    if (module == nullptr || files_.is_missing(*loaded)) return 0;
    const uint64_t own = address.value() - loaded->bias();
    const Elf64_Phdr* segment = module->file().headers().loaded_segment_at(own);
    const auto offset = module->file().offset_of(own);
    if (segment == nullptr || !offset) return 0;
    // The file has only the first values of variables.
    if ((segment->p_flags & PF_W) != 0 && (!keeps_changes_ || dumped_.was_dumped(address))) return 0;
    return module->file().read_some(
        *offset, buffer.first(std::min(buffer.size(), space().mapping_at(address)->range.end - address)));
  }

  TargetInfo info() override {
    const LoadedModule* program = space().executable();
    return {.is_core = true,
            .pid = core_.pid,
            .executable = program != nullptr ? program->path.str() : "",
            .command = core_.command,
            .signal = core_.signal,
            .forked = core_.forked,
            .architecture = core_.processor->architecture,
            .user = core_.user};
  }

  Result<void> while_stopped(const std::function<void(const std::vector<NativeThread>&)>& copy) override {
    copy(threads_);
    return {};
  }

  // Any module whose file is missing has no symbols, and without a list of modules any memory may be one's.
  std::vector<AddressRange> program_variables() override {
    const auto modules = space().search_order();
    if (modules.empty()) return small_writable_segments();
    std::vector<AddressRange> ranges;
    for (LoadedModule* module : modules) {
      space().open(*module);
      if (module != space().executable() && !files_.is_missing(*module)) continue;
      // Zeroed variables follow the file's last mapping, in one that has no name.
      const Mapping* next = space().mapping_at(module->end);
      const Address end = next != nullptr && next->path.empty() ? next->range.end : module->end;
      std::ranges::copy(dumped_.writable_ranges({module->base(), end}), std::back_inserter(ranges));
    }
    return ranges;
  }

  std::vector<MissingFile> missing_files() override {
    for (LoadedModule* module : space().search_order()) space().open(*module);
    return files_.missing(weights());
  }

  std::vector<std::string> take_warnings() override {
    if (!std::exchange(has_named_files_, true)) {
      for (std::string& warning : files_.warnings(weights())) warn(std::move(warning));
    }
    return UnwindingTarget::take_warnings();
  }

  LocatedFiles located_files() {
    LocatedFiles located{
        .is_minidump = core_.is_minidump, .architecture = core_.processor->architecture, .user = core_.user};
    for (LoadedModule* module : space().search_order()) {
      space().open(*module);
      if (std::string ours = files_.our_path(*module); !ours.empty())
        located.files.push_back({module->path.str(), std::move(ours), module == space().executable()});
    }
    located.warnings = take_warnings();
    return located;
  }

 private:
  void list_threads() {
    std::ranges::sort(core_.threads, {}, [&](const CoreThread& thread) {
      return std::pair(thread.tid != core_.pid, thread.tid);
    });
    std::unordered_map<ThreadId, FrameRegisters> to_unwind;
    PageCache memory(*this);
    for (const CoreThread& thread : core_.threads) {
      const auto registers = core_.is_minidump ? core_.processor->minidump_registers(thread.context, memory)
                                               : core_.processor->thread_registers(thread.registers, memory);
      if (!registers || !to_unwind.emplace(thread.tid, registers->by_number).second) continue;
      // A core keeps only the main thread's name.
      threads_.push_back({.tid = thread.tid,
                          .name = thread.tid == core_.pid ? Text(core_.name) : Text(),
                          .registers = registers->by_meaning});
    }
    set_registers(std::move(to_unwind));
  }

  // Thread stacks and large arrays are left out.
  std::vector<AddressRange> small_writable_segments() const {
    std::vector<AddressRange> ranges;
    for (const DumpedSegment& segment : dumped_.segments()) {
      if (segment.size > limits::variable_segment_bytes) continue;
      for (const AddressRange& range : dumped_.writable_ranges(segment.range)) ranges.push_back(range);
    }
    return ranges;
  }

  // A stack ends where it enters a missing module. The program matters whether or not one gets that far.
  CoreFiles::Weight weights() {
    std::unordered_map<Address, size_t> counts;
    for (const NativeThread& thread : threads_) {
      for (const Address instruction : walked_instructions(thread.tid)) {
        if (const LoadedModule* module = space().module_at(instruction)) ++counts[module->base()];
      }
    }
    if (const LoadedModule* program = space().executable()) ++counts[program->base()];
    return [counts = std::move(counts)](Address base) { return counts.contains(base) ? counts.at(base) : 0; };
  }

  std::string why_unavailable(ThreadId /*thread*/) override { return "the core has no such thread"; }

  Module* open_module(const LoadedModule& module) override {
    return files_.open(module, &module == space().executable());
  }

  Descriptor file_;
  FileBytes bytes_{file_};
  CoreContents core_;
  DumpedMemory dumped_;
  CoreFiles files_;
  bool keeps_changes_;  // What the core leaves out of a file's mapping is as the file has it.
  bool has_named_files_ = false;
  std::vector<NativeThread> threads_;
};

Result<std::unique_ptr<CoreTarget>> open_target(Descriptor file, const std::string& path,
                                                ModuleCache& modules, const FileSearch& search) {
  FileBytes bytes(file);
  const bool is_minidump = bytes.read_bytes(Address(), minidump_magic.size()) == minidump_magic;
  auto core = is_minidump ? read_minidump(bytes, path) : read_elf_core(bytes, path);
  if (!core) return tl::unexpected(core.error());
  return std::make_unique<CoreTarget>(std::move(file), *std::move(core), path, modules, search);
}

}  // namespace

Result<std::unique_ptr<Target>> open_core(Descriptor file, const std::string& path, ModuleCache& modules,
                                          const FileSearch& search) {
  return open_target(std::move(file), path, modules, search);
}

Result<LocatedFiles> locate_files(Descriptor file, const std::string& path, const FileSearch& search) {
  ModuleCache modules;
  return open_target(std::move(file), path, modules, search).map([](const auto& core) {
    return core->located_files();
  });
}

}  // namespace unknot
