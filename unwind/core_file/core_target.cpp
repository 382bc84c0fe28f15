#include "unwind/core_file/core_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/base/file.h"
#include "core/base/limits.h"
#include "unwind/core_file/core_notes.h"
#include "unwind/core_file/dumped_memory.h"
#include "unwind/debug_info/debuginfod.h"
#include "unwind/elf/auxiliary_vector.h"
#include "unwind/elf/loaded_image.h"
#include "unwind/unwinding_target.h"

namespace unknot {
namespace {

constexpr std::string_view size_remedy =
    "Check `ulimit -c`, the free space where it was written, and that it was copied whole.";

// The notes name the files, and the segments add access rights and all the other memory.
std::vector<Mapping> mappings_of(const CoreNotes& notes, const DumpedMemory& dumped) {
  std::map<Address, Mapping> by_start;
  for (const Mapping& file : notes.files) by_start.emplace(file.range.begin, file);
  const Address vdso = auxiliary_value(notes.auxiliary_vector, AT_SYSINFO_EHDR);
  for (const Elf64_Phdr& segment : dumped.segments()) {
    const Address start(segment.p_vaddr);
    Mapping& mapping =
        by_start.try_emplace(start, Mapping{.range = {start, start + segment.p_memsz}}).first->second;
    mapping.executable = (segment.p_flags & PF_X) != 0;
    if (start == vdso) mapping.path = vdso_name;
  }
  std::vector<Mapping> mappings;
  for (auto& [start, mapping] : by_start) {
    if (mappings.empty() || mappings.back().range.end <= start) mappings.push_back(std::move(mapping));
  }
  return mappings;
}

class CoreTarget final : public UnwindingTarget {
 public:
  CoreTarget(std::unique_ptr<ElfFile> core, CoreNotes notes, std::string path, ModuleCache& modules)
      : core_(std::move(core)),
        notes_(std::move(notes)),
        path_(std::move(path)),
        modules_(modules),
        dumped_(*core_) {
    space().set_mappings(mappings_of(notes_, dumped_), auxiliary_value(notes_.auxiliary_vector, AT_ENTRY));
    list_threads();
    if (dumped_.full_size() > core_->size()) {
      warn(fmt::format("{} is cut short, at {} of {} bytes: stacks may be incomplete. {}", path_,
                       core_->size(), dumped_.full_size(), size_remedy));
    } else if (!notes_.complete) {
      warn(fmt::format("the notes of {} are damaged: threads or libraries may be missing", path_));
    }
  }

  size_t read_some(Address address, std::span<std::byte> buffer) override {
    if (dumped_.was_dumped(address)) return dumped_.read_some(address, buffer);
    // Cores leave out what the process has not changed in a file's mapping.
    LoadedModule* loaded = space().module_at(address);
    Module* module = loaded != nullptr ? space().open(*loaded) : nullptr;
    const auto offset =
        module != nullptr ? module->file().offset_of(address.value() - loaded->bias()) : std::nullopt;
    if (!offset) return 0;
    return module->file().read_some(
        *offset, buffer.first(std::min(buffer.size(), space().mapping_at(address)->range.end - address)));
  }

  TargetInfo info() override {
    const LoadedModule* program = space().executable();
    return {.is_core = true,
            .pid = notes_.pid,
            .executable = program != nullptr ? program->path.str() : "",
            .command = notes_.command,
            .signal = notes_.signal,
            .forked = notes_.forked,
            .user = notes_.user};
  }

  Result<void> while_stopped(const std::function<void(const std::vector<NativeThread>&)>& copy) override {
    copy(threads_);
    return {};
  }

  std::vector<std::string> take_warnings() override {
    // A core from another machine misses hundreds of libraries at once.
    const auto problems = std::exchange(file_problems_, {});
    const size_t shown = std::min(problems.size(), limits::missing_files_named);
    for (const std::string& problem : std::span(problems).first(shown)) warn(problem);
    if (problems.size() > shown)
      warn(fmt::format("{} more libraries are missing or differ", problems.size() - shown));
    return UnwindingTarget::take_warnings();
  }

 private:
  void list_threads() {
    std::ranges::sort(notes_.threads, {}, [&](const CoreThread& thread) {
      return std::pair(thread.tid != notes_.pid, thread.tid);
    });
    std::unordered_map<ThreadId, architecture::FrameRegisters> to_unwind;
    for (const CoreThread& thread : notes_.threads) {
      const auto registers = own_processor().thread_registers(thread.registers, *this);
      if (!to_unwind.emplace(thread.tid, registers.by_number).second) continue;
      // A core keeps only the main thread's name.
      threads_.push_back({.tid = thread.tid,
                          .name = thread.tid == notes_.pid ? Text(notes_.name) : Text(),
                          .registers = registers.by_meaning});
    }
    set_registers(std::move(to_unwind));
  }

  std::string why_unavailable(ThreadId /*thread*/) override { return "the core has no such thread"; }

  Module* open_module(const LoadedModule& module) override {
    const LoadedImage image(dumped_, module.base());
    const std::string path = module.path.str();
    const std::string identity = image.build_id().empty()
                                     ? fmt::format("{} {} {}", path_, module.base().value(), path)
                                     : fmt::format("{} {}", to_hex(image.build_id()), path);
    if (Module* known = modules_.find(identity)) return known;
    auto file = path == vdso_name ? image.rebuild() : find_file(module, image);
    return file ? modules_.add(identity, std::move(file), {path}) : nullptr;
  }

  std::unique_ptr<ElfFile> find_file(const LoadedModule& module, const LoadedImage& image) {
    const std::string path = module.path.str();
    auto file = ElfFile::open(open_regular_file(path));
    const bool exists = file != nullptr;
    if (exists && (image.has_headers() || !module.deleted) && image.may_come_from(*file)) return file;
    if (!image.has_headers())
      return nullptr;  // Then nothing could confirm a stand-in, and it may be mere data.
    file = ElfFile::open(open_regular_file(std::filesystem::path(path_).parent_path() / base_name(path)));
    if (file && image.may_come_from(*file)) return file;
    file = modules_.search().debuginfod ? ElfFile::open(download(Download::executable, image.build_id()))
                                        : nullptr;
    if (file && image.may_come_from(*file)) return file;
    file_problems_.push_back(
        fmt::format("{} {}, so its frames have no names. Put the right file{} beside the core.", path,
                    exists ? "is not the file that the process had loaded" : "is missing",
                    image.build_id().empty() ? "" : fmt::format(" (build-id {})", to_hex(image.build_id()))));
    return nullptr;
  }

  std::unique_ptr<ElfFile> core_;
  CoreNotes notes_;
  std::string path_;
  ModuleCache& modules_;
  DumpedMemory dumped_;
  std::vector<NativeThread> threads_;
  std::vector<std::string> file_problems_;
};

}  // namespace

Result<std::unique_ptr<Target>> open_core(Descriptor file, const std::string& path, ModuleCache& modules) {
  Elf64_Ehdr header{};  // Its first fields are the same for 32 bits.
  const bool has_header = file.read_at(0, std::as_writable_bytes(std::span(&header, 1))) == sizeof header;
  if (has_header && header.e_type != ET_CORE) {
    return fail(fmt::format("{} is a program or library, not a core", path),
                "Give the core alone, or the id of a running process.");
  }
  if (has_header && header.e_machine != own_processor().elf_machine) {
    return fail(fmt::format("{} is not a core of an {} process", path, own_processor().name),
                "Open it in a debugger for its processor.");
  }
  auto core = ElfFile::open(std::move(file));
  CoreNotes notes = core ? read_core_notes(*core) : CoreNotes();
  if (notes.threads.empty()) {
    return fail(fmt::format("{} is cut short or damaged: its list of threads is lost", path),
                std::string(size_remedy));
  }
  return std::make_unique<CoreTarget>(std::move(core), std::move(notes), path, modules);
}

}  // namespace unknot
