#include "cli/record/full_screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <ostream>

#include "core/wording/columns.h"
#include "system/proc_files.h"

namespace unknot {

// The other screen, no cursor, and no wrapping of long lines.
void FullScreen::enter() {
  out_ << "\x1b[?1049h\x1b[?25l\x1b[?7l" << std::flush;
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return;
  original_ = modes;
  modes.c_lflag &= ~(ICANON | ECHO);
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void FullScreen::leave() {
  out_ << "\x1b[?7h\x1b[?25h\x1b[?1049l" << std::flush;
  if (original_) tcsetattr(STDIN_FILENO, TCSANOW, &*original_);
}

int FullScreen::keyboard() const { return original_ ? STDIN_FILENO : -1; }

std::optional<char> FullScreen::take_key() const {
  pollfd source{keyboard(), POLLIN, 0};
  if (poll(&source, 1, 0) <= 0) return std::nullopt;
  char key = 0;
  return read(source.fd, &key, 1) == 1 ? key : 'q';
}

void FullScreen::fit(View& view) const {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) return;
  view.width = window.ws_col;
  view.height = window.ws_row - 1;
}

void FullScreen::show(const std::string& page, const std::string& last_line, const View& view) {
  std::string text = "\x1b[H";
  std::string_view rest = page;
  for (size_t row = 0; row < view.height; ++row) text.append("\x1b[2K").append(take_line(rest)).append("\n");
  out_ << text << "\x1b[2K\x1b[7m" << cut_end(last_line, view.width) << "\x1b[0m" << std::flush;
}

}  // namespace unknot
