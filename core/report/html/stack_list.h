// The distinct stacks that the page shows, as rows. Their number and size are bounded, whatever the job's.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/reading/report.h"
#include "core/report/selection.h"
#include "core/report/view.h"

namespace unknot::html {

struct StackRow {
  enum class Kind : uint8_t {
    frame,
    fold,
    quiet_fold,  // The interpreter between two Python frames, of which the text says nothing.
    recursion,
    cut,  // Frames that the page has no room for.
  };

  Kind kind = Kind::frame;
  size_t frame = 0;
  std::string note;
  std::vector<size_t> inside;  // The frames that a fold opens to. Its middle may be left out.
  size_t left_out = 0;
};

struct ListedStack {
  std::vector<ThreadRef> threads;  // The first one's frames are shown.
  bool idle = false;
  std::vector<StackRow> rows;  // From the innermost outwards.
};

class StackList {
 public:
  StackList(const Report& report, const Selection& selection, const View& view);

  // The most interesting first, and the idle last.
  const std::vector<ListedStack>& stacks() const { return stacks_; }
  size_t threads_left_out() const { return threads_left_out_; }
  // "#stack-3", or the top of the stacks if the thread's is not shown.
  std::string link_to(ThreadRef ref) const;
  bool shows(ThreadRef ref) const { return index_[ref.process][ref.thread] != not_shown; }
  // The class of the rank that this thread speaks for.
  std::optional<size_t> class_led_by(ThreadRef ref) const;

 private:
  static constexpr size_t not_shown = SIZE_MAX;
  struct Lead {
    size_t thread;
    size_t rank_class;
  };

  std::vector<ListedStack> stacks_;
  size_t threads_left_out_ = 0;
  std::vector<std::vector<size_t>> index_;  // By process, then thread.
  std::vector<std::optional<Lead>> leads_;  // By process.
};

// "0-3, 7": the ranks that these threads belong to, or work for.
std::string rank_ranges(const Report& report, std::span<const ThreadRef> threads);

}  // namespace unknot::html
