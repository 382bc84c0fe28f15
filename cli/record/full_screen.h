// The terminal as `unknot top` uses it: its other screen, and keys without Enter.
#pragma once

#include <termios.h>

#include <iosfwd>
#include <optional>
#include <string>

#include "core/report/view.h"

namespace unknot {

class FullScreen {
 public:
  explicit FullScreen(std::ostream& out) : out_(out) { enter(); }
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() { leave(); }

  void enter();
  void leave();

  // The descriptor on which keys arrive, or -1.
  int keyboard() const;
  // Nothing unless one is waiting. A terminal that has gone gives 'q'.
  std::optional<char> take_key() const;
  // Leaves the last line for `show`.
  void fit(View& view) const;
  void show(const std::string& page, const std::string& last_line, const View& view);

 private:
  std::ostream& out_;
  std::optional<termios> original_;
};

}  // namespace unknot
