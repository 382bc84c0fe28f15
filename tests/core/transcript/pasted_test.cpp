// What trackers, mailers and logs do to a trace, beyond the roughness that the property tests apply.
#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "tests/core/transcript/described.h"

namespace unknot::test {
namespace {

const std::string top = "#0  0x01 in poll (n=20) at poll.c:1\n";
const std::string two_frames = top + "#1  0x02 in net::wait() () from /lib/libnet.so\n";

std::string wrapped(std::string_view text, size_t width, bool at_words, std::string_view prefix) {
  std::string lines;
  while (text.size() > width) {
    const size_t end = at_words ? text.rfind(' ', width) : width;
    lines += fmt::format("{}{}\n", prefix, text.substr(0, end));
    text.remove_prefix(at_words ? end + 1 : end);
  }
  return fmt::format("{}{}{}\n", lines, prefix, text);
}

TEST_CASE("a trace that was run together and then wrapped reads as it did on one line") {
  const std::string frame =
      GENERATE("#{0} 0x00007f00a{0} in grid::step{1}(int, char const*) () from /opt/lib/libgrid.so ",
               "#{0} grid::step{1} (cell=0x20, n={0}) at src/grid/step.cpp:4{0} ",
               "frame #{0}: 0x0000a{0} libgrid.dylib`grid::step{1}(int, long) + 12 ",
               "frame #{0}: grid::step{1}(int, long) + 0x1f (0x7f00a{0} in /opt/lib/libgrid.so) ",
               "File \"/srv/app/grid.py\", line 1{0}, in step{1} return advance(cell, {0}) ");
  std::string line = "It hangs here: ";
  for (size_t number = 0; number < 16; ++number)
    line += fmt::format(fmt::runtime(frame), number, std::string(number * 5 % 13, 's'));
  const std::string text =
      wrapped(line, GENERATE(72U, 76U, 80U, 100U), GENERATE(true, false), GENERATE("", "> "));
  INFO(text);
  REQUIRE(read_thread(line).stack.frames().size() == 16);
  CHECK(describe(read_process(text)) == describe(read_process(line)));
}

TEST_CASE("a paragraph whose lines are nearly all full by chance was still wrapped at words") {
  const Thread thread = read_thread(
      "Thread 0x7f01 (most recent call first): File\n"
      "\"/srv/a.py\", line 19 in draw_the_progress File\n"
      "\"/srv/a.py\", line 30 in tick_once_a_while File\n"
      "\"/srv/a.py\", line 97 in run_until_it_end File\n"
      "\"/srv/a.py\", line 5 in main\n");
  CHECK(outline(thread) == "draw_the_progress:19 < tick_once_a_while:30 < run_until_it_end:97 < main:5");
}

TEST_CASE("what a tracker or a log adds to a frame is no part of it") {
  const std::string rest = "  0x02 in net::wait() () from /lib/libnet.so";
  const std::string text = GENERATE_COPY(
      top + "[#1](https://example.org/a/b/issues/1)" + rest, top + "team/project#1" + rest,
      top + "\\#1" + rest, top + "# 1" + rest, top + "1" + rest, "`" + top + "#1" + rest + "`",
      "{code}" + top + "#1" + rest + "{code}", "#0  0x01 in poll (n=20) at poll.c:1#012#1" + rest,
      top + "#1  0x02 in net::wait() () at /lib/libnet.so",
      top + "        note = 0x10 \"#1  0x05 in other ()\"\n#1" + rest,
      "#0  0x01 in poll (n=20)\nstep 3 done\n    at poll.c:1\n#1" + rest,
      "#0  0x01 in poll ( n=20) at poll.c:1 #1" + rest,
      R"({"text": "#0  0x01 in poll (n=20) at poll.c:1\n#1)" + rest + "\"}",
      R"({"log": "#0  0x01 in poll (n=20) at poll.c:1\n#1)" + rest + R"(\n", "stream": "stderr"})");
  INFO(text);
  CHECK(describe(read_process(text)) == describe(read_process(two_frames)));
}

TEST_CASE("a frame may have no name, and its library may have been deleted") {
  const std::string text =
      GENERATE("#0  0x01 in  () at /lib/libnet.so\n#1  0x02 in main ()\n",
               "#0  0x01 n/a (/lib/libnet.so (deleted) + 0x12)\n#1  0x02 main (a + 0x3)\n");
  const Thread thread = read_thread(text);
  CHECK(outline(thread) == "? < main");
  CHECK(thread.stack.frames()[0].module == "libnet.so");
}

TEST_CASE("an exception is told from the text around it") {
  const std::string frame = "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n";
  const std::string text =
      GENERATE_COPY(frame + "WARNING: disk is slow\nKeyError: 1\n",
                    frame + "KeyError: 1 During handling of the above exception, another\n");
  const Exception exception = read_thread(text).exception.value();
  CHECK(exception.type == "KeyError");
  CHECK(exception.message == "1");
}

TEST_CASE("lldb's stop reason may be wrapped") {
  CHECK(read_process("* thread #1, stop reason =\nsignal SIGBUS\n  frame #0: 0x01 a`f + 1\n")
            .signal.value()
            .name == "SIGBUS");
}

TEST_CASE("a dump of py-spy in a JSON string is read") {
  CHECK(outline(read_thread(R"j({"out": "Process 4: python\nThread 4 (idle)\n    f (a.py:3)\n"})j")) ==
        "f:3");
}

TEST_CASE("each stack that pytest-timeout prints is a thread") {
  const Process process = read_process(
      "~~~~ Stack of feeder (139) ~~~~\n  File \"a.py\", line 5, in feed\n    put()\n"
      "~~~~ Stack of MainThread (140) ~~~~\n  File \"a.py\", line 9, in main\n    join()\n");
  CHECK(outlines(process) == std::vector<std::string>{"feed:5", "main:9"});
  CHECK(process.threads.at(0).name == "feeder");
}

TEST_CASE("what is said above the frames of PyTorch or a sanitizer is kept") {
  const std::string frames = "frame #0: net::send() + 0x1 (0x7f01 in libnet.so)\n";
  CHECK(read_thread("RuntimeError: no route\n" + frames).exception.value().message == "no route");
  CHECK(read_process("terminate called after throwing an instance of 'c10::Error'\n" + frames)
            .signal.value()
            .name == "SIGABRT");
  CHECK(read_process("==7==ERROR: AddressSanitizer: SEGV on unknown address 0x08 (pc 0x1 T0)\n" + two_frames)
            .signal.value()
            .fault_address == Address(8));
}

}  // namespace
}  // namespace unknot::test
