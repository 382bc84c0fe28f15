#include "core/report/html/html_page.h"

#include <ostream>
#include <sstream>

#include "core/report/pages.h"

namespace unknot {

void write_html(const Report& report, const Selection& selection, const View& view, std::ostream& out) {
  View plain = view;
  plain.color = false;
  std::ostringstream text;
  Screen screen(text, plain);
  print_summary(report, selection, plain, screen);
  for (const std::string& warning : report.snapshot.warnings) screen.paragraph(0, {warning}, SIZE_MAX);
  out << "<!DOCTYPE html>\n<meta charset=\"utf-8\"><title>unknot</title><pre>";
  for (const char c : text.view()) out << (c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string(1, c));
  out << "</pre>\n";
}

}  // namespace unknot
