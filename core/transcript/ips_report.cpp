#include "core/transcript/ips_report.h"

#include <fmt/core.h>

#include <algorithm>

namespace unknot::transcript {

bool is_ips_report(const LogValue& record) {
  const LogValue& threads = member_of(record, "threads");
  return threads.is_array() && std::ranges::any_of(threads, [](const LogValue& thread) {
           return member_of(thread, "triggered") == true;
         });
}

std::string classic_crash_report(const LogValue& report) {
  const LogValue& exception = member_of(report, "exception");
  std::string text =
      fmt::format("Process: {} [{}]\nException Type: {} ({})\nException Subtype: {}\n",
                  text_of(report, "procName"), text_of(report, "pid"), text_of(exception, "type"),
                  text_of(exception, "signal"), text_of(exception, "subtype"));
  const LogValue& images = member_of(report, "usedImages");
  for (int number = 0; const LogValue& thread : member_of(report, "threads")) {
    text += fmt::format("\nThread {}{}:: {}\n", number++,
                        member_of(thread, "triggered") == true ? " Crashed" : "", text_of(thread, "name"));
    for (int depth = 0; const LogValue& frame : member_of(thread, "frames")) {
      const LogValue& index = member_of(frame, "imageIndex");
      const bool has_image = index.is_number_unsigned() && images.is_array() && index < images.size();
      const std::string image = has_image ? text_of(images[index.get<size_t>()], "name") : "";
      const std::string symbol = text_of(frame, "symbol"), file = text_of(frame, "sourceFile");
      text += fmt::format("{} {} 0x0000000000 {} + 0{}{}\n", depth++, image.empty() ? "???" : image,
                          symbol.empty() ? "0x0" : symbol,
                          file.empty() ? "" : fmt::format(" ({}:{})", file, text_of(frame, "sourceLine")),
                          member_of(frame, "inline") == true ? " [inlined]" : "");
    }
  }
  return text;
}

}  // namespace unknot::transcript
