#include "cli/run/report_folder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <sstream>

#include "core/base/unicode.h"
#include "core/report/html/html_page.h"
#include "core/report/pages.h"
#include "core/report/render.h"
#include "system/descriptor.h"

namespace unknot {
namespace {

namespace fs = std::filesystem;

// Only a try tells: root may write anywhere by its permissions.
Result<std::string> checked_folder(const std::string& path) {
  std::error_code error;
  const fs::path folder = fs::absolute(path, error);
  if (!error) fs::create_directories(folder, error);
  std::string probe = folder / ".unknot-XXXXXX";
  if (!error && !Descriptor(mkstemp(probe.data()))) error.assign(errno, std::generic_category());
  if (error) {
    return fail(fmt::format("reports cannot be saved in {}: {}", folder.empty() ? path : folder.string(),
                            error.message()),
                "Name another folder with --output.");
  }
  unlink(probe.c_str());
  return fs::canonical(folder, error).string();
}

std::string host_for_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  std::string host = name.data();
  std::ranges::replace_if(
      host, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return host;
}

// "unknot-stall-node07-4240-20260314-091502"
std::string free_stem(const std::string& folder, std::string_view occasion) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
  const std::string first =
      fs::path(folder) / fmt::format("unknot-{}-{}-{}-{}", occasion, host_for_name(), getpid(), time.data());
  std::string stem = first;
  for (int count = 2; access((stem + ".json").c_str(), F_OK) == 0; ++count)
    stem = fmt::format("{}-{}", first, count);
  return stem;
}

std::string as_text(const Report& report, Page page) {
  std::ostringstream text;
  if (const auto shown = render(report, {.page = page}, text); !shown)
    text << printable(shown.error().cause) << "\n";
  return text.str();
}

// The JSON comes last: whoever waits for it finds all three.
Result<void> save_all(const Report& report, const std::string& stem, std::string_view reason,
                      Console& console) {
  const View view;
  const auto selection = select_threads(report, view);
  if (!selection) return tl::unexpected(selection.error());
  const auto write_text = [&](std::ostream& out) {
    out << "unknot run: " << reason << "\n\n" << as_text(report, Page::summary);
    for (const std::string& warning : report.snapshot.warnings)
      out << "\nWarning: " << printable(warning) << "\n";
  };
  const auto write_page = [&](std::ostream& out) { write_html(report, *selection, view, out); };
  const auto write_data = [&](std::ostream& out) { write_json(report, *selection, view, out); };
  return console.save_file(stem + ".txt", write_text)
      .and_then([&] { return console.save_file(stem + ".html", write_page); })
      .and_then([&] { return console.save_file(stem + ".json", write_data); });
}

}  // namespace

Result<std::string> prepare_report_folder(const std::string& wanted, Console& console) {
  auto folder = checked_folder(wanted.empty() ? "." : wanted);
  if (folder || !wanted.empty()) return folder;
  std::error_code error;
  auto spare = checked_folder(fs::temp_directory_path(error));
  if (!spare) return folder;
  print_warning(console, fmt::format("{}. They go to {}, unless --output names a folder.",
                                     folder.error().cause, *spare));
  return spare;
}

void publish(const Report& report, const std::string& folder, std::string_view occasion,
             std::string_view reason, Console& console) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);  // The job may have cleared it away.
  const std::string stem = free_stem(folder, occasion);
  const auto saved = save_all(report, stem, reason, console);
  // In one piece, since the job writes there too. If no file has the stacks, the log must.
  std::string words =
      fmt::format("\nunknot: {}\n{}", reason, as_text(report, saved ? Page::findings : Page::summary));
  if (saved) {
    words += fmt::format("unknot: the report is in\n  {0}.txt\n  {0}.json\n  {0}.html\n", printable(stem));
  } else {
    words += fmt::format("unknot: the report could not be saved: {}\n", printable(saved.error().cause));
  }
  console.err.clear();
  console.err << words;
}

}  // namespace unknot
