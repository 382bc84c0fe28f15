#include "unwind/core_file/core_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "unwind/elf/loaded_image.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

// A core without the first page still has the dynamic section, which the loader has written to. Its sizes and
// addresses differ between almost any two builds.
bool dynamic_section_agrees(ElfFile& file, DumpedMemory& dumped, Address base) {
  const Elf64_Phdr* dynamic = file.headers().segment(PT_DYNAMIC);
  if (dynamic == nullptr) return true;
  const uint64_t bias = base.value() - file.headers().link_base();
  const size_t count = std::min(dynamic->p_filesz / sizeof(Elf64_Dyn), limits::dynamic_entries);
  for (uint64_t offset = 0; offset < count * sizeof(Elf64_Dyn); offset += sizeof(Elf64_Dyn)) {
    const auto own = file.read<Elf64_Dyn>(Address(dynamic->p_offset + offset));
    const auto loaded = dumped.read<Elf64_Dyn>(Address(bias + dynamic->p_vaddr + offset));
    if (!own || !loaded || own->d_tag == DT_NULL) break;
    const uint64_t moved = loaded->d_un.d_val - own->d_un.d_val;
    if (own->d_tag != loaded->d_tag || (own->d_tag != DT_DEBUG && moved != 0 && moved != bias)) return false;
  }
  return true;
}

std::string in_brackets(std::string_view build_id) {
  return build_id.empty() ? "" : fmt::format(" (build-id {})", build_id);
}

}  // namespace

CoreFiles::CoreFiles(const CoreContents& core, DumpedMemory& dumped, std::string path, ModuleCache& modules,
                     FileSearch search)
    : core_(core),
      dumped_(dumped),
      path_(std::move(path)),
      modules_(modules),
      finder_(std::move(search), std::filesystem::path(path_).parent_path(), modules.search().debuginfod) {
  for (const ListedModule& module : core.modules) listed_build_ids_[module.range.begin] = module.build_id;
}

Module* CoreFiles::open(const LoadedModule& module, bool is_program) {
  const Address base = module.base();
  const LoadedImage image(dumped_, base);
  const std::string path = module.path.str();
  const auto rebuilt = [&]() -> Module* {
    auto file = image.rebuild();
    if (!file) return nullptr;
    const std::string identity =
        fmt::format("rebuilt {} {} {}", to_hex(image.build_id()), path_, base.value());
    return modules_.add(identity, std::move(file), {path, finder_.search().sysroot});
  };
  if (path == vdso_name) return rebuilt();
  const std::string& build_id = image.build_id().empty() ? listed_build_ids_[base] : image.build_id();
  const bool can_be_confirmed = image.has_headers() || !build_id.empty();
  const bool is_mere_data = !can_be_confirmed && (module.mapping_count == 1 || dumped_.read<char>(base));
  if (is_mere_data) return nullptr;

  const auto fits = [&](ElfFile& file) {
    if (file.headers().file.e_machine != core_.processor->elf_machine) return false;
    if (!build_id.empty()) return build_id == file.build_id();
    return image.may_come_from(file) && dynamic_section_agrees(file, dumped_, base);
  };
  FoundFile found = finder_.find({path, build_id, is_program, module.deleted, can_be_confirmed, fits});
  if (const std::string& given = finder_.search().executable;
      is_program && !given.empty() && found.our_path != given) {
    executable_warning_ =
        fmt::format("--exe {} was not used: it is not the build of {} that the process ran{}", given, path,
                    in_brackets(to_hex(build_id)));
  }
  if (!found.file) {
    missing_[base] = {base, {module.path, Text(to_hex(build_id))}, found.misfit};
    return rebuilt();
  }
  our_paths_[base] = found.our_path;
  const std::string identity = build_id.empty() ? fmt::format("{} {} {}", path_, base.value(), path)
                                                : fmt::format("{} {}", to_hex(build_id), path);
  return modules_.add(identity, std::move(found.file), found.origin);
}

std::string CoreFiles::our_path(const LoadedModule& module) const {
  const auto found = our_paths_.find(module.base());
  return found != our_paths_.end() ? found->second : "";
}

std::vector<const CoreFiles::Missing*> CoreFiles::by_weight(const Weight& weight) const {
  std::vector<const Missing*> order;
  order.reserve(missing_.size());
  for (const auto& [base, missing] : missing_) order.push_back(&missing);
  std::ranges::sort(order, {}, [&](const Missing* missing) {
    return std::pair(SIZE_MAX - weight(missing->base), missing->file.path.view());
  });
  return order;
}

std::vector<MissingFile> CoreFiles::missing(const Weight& weight) const {
  std::vector<MissingFile> files;
  for (const Missing* missing : by_weight(weight)) files.push_back(missing->file);
  return files;
}

std::vector<std::string> CoreFiles::warnings(const Weight& weight) const {
  std::vector<std::string> warnings;
  const auto order = by_weight(weight);
  for (const Missing* missing : order) {
    const bool all_fit = order.size() <= limits::missing_files_named;
    if (!all_fit && (warnings.size() == limits::missing_files_named || weight(missing->base) == 0)) break;
    const auto& [path, build_id] = missing->file;
    const std::string& misfit = missing->misfit;
    warnings.push_back(
        misfit == path.view()
            ? fmt::format("{} is not the file that the process had loaded{}", misfit,
                          in_brackets(build_id.view()))
            : fmt::format("{} is missing{}{}", path.view(), in_brackets(build_id.view()),
                          misfit.empty() ? "" : fmt::format(", and {} is another build", misfit)));
  }
  if (const size_t more = order.size() - warnings.size(); more > 0) {
    warnings.push_back(fmt::format("{} {}file{} missing (--full lists all)", more,
                                   warnings.empty() ? "" : "more ", more == 1 ? " is" : "s are"));
  }
  if (!warnings.empty()) {
    warnings.back() +=
        ". Native frames in a missing file lack names and callers. Say where the right files are with "
        "--sysroot, "
        "--lib-path or --exe, or put them beside the core.";
  }
  if (!executable_warning_.empty()) warnings.insert(warnings.begin(), executable_warning_);
  return warnings;
}

}  // namespace unknot
