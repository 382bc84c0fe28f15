#include "system/saved_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <optional>
#include <ostream>
#include <random>
#include <vector>

namespace unknot {
namespace {

constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

tl::unexpected<Error> refuse(const std::string& path, std::string_view cause, std::string remedy) {
  return fail(fmt::format("cannot save {}: {}", path, cause), std::move(remedy));
}

tl::unexpected<Error> refuse(const std::string& path, int error) {
  const char* remedy = "Save it somewhere else.";
  if (error == ENOENT || error == ENOTDIR) remedy = "Make its folder first, or save it somewhere else.";
  if (error == ENOSPC || error == EDQUOT) remedy = "Free some space, or save it on another disk.";
  if (error == EFBIG) remedy = "Raise `ulimit -f`, or narrow the report with --thread or --rank.";
  if (error == EACCES || error == EPERM || error == EROFS)
    remedy = "Save it in a folder that you may write to.";
  return refuse(path, std::strerror(error), remedy);
}

// Owns the descriptor, and keeps the first error, which a stream would forget.
class Output final : std::streambuf {
 public:
  explicit Output(int descriptor) : descriptor_(descriptor), error_(descriptor < 0 ? errno : 0) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  // Gives 0, or the error's number.
  int fill(const FileContent& content) {
    if (error_ != 0) return error_;
    constexpr size_t buffer_size = 1 << 16;
    buffer_.resize(buffer_size);
    setp(buffer_.data(), buffer_.data() + buffer_.size());
    std::ostream out(this);
    content(out);
    sync();
    return error_;
  }

 private:
  int sync() override {
    for (const char* next = pbase(); next < pptr() && error_ == 0;) {
      const ssize_t written = write(descriptor_, next, static_cast<size_t>(pptr() - next));
      if (written >= 0) next += written;
      if (written < 0 && errno != EINTR) error_ = errno;
    }
    setp(pbase(), epptr());
    return error_ == 0 ? 0 : -1;
  }

  int_type overflow(int_type c) override {
    if (sync() != 0) return traits_type::eof();
    return c == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(c));
  }

  int descriptor_;
  int error_;
  std::vector<char> buffer_;
};

// A file that has no name until it is whole, so that not even SIGKILL leaves a part behind. Where the file
// system cannot do that, it has a hidden name from the start.
class Draft {
 public:
  explicit Draft(const std::string& folder) : name_(folder + unguessable_name()), output_(create(folder)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (named_) unlink(name_.c_str());
  }

  // Gives 0, or the error's number.
  int publish(const std::string& path, const FileContent& content) {
    if (const int error = output_.fill(content); error != 0) return error;
    fchmod(output_.descriptor(), owner_only);  // The umask may have taken the owner's rights too.
    // A network file system may only now find its disk full.
    if (fsync(output_.descriptor()) != 0 && errno != EINVAL) return errno;
    if (!named_) {
      const std::string source = fmt::format("/proc/self/fd/{}", output_.descriptor());
      if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) != 0) return errno;
      named_ = true;
    }
    if (rename(name_.c_str(), path.c_str()) != 0) return errno;
    named_ = false;
    return 0;
  }

 private:
  static std::string unguessable_name() {
    std::random_device random;
    return fmt::format(".unknot-{:08x}{:08x}", random(), random());
  }

  int create([[maybe_unused]] const std::string& folder) {
#ifdef O_TMPFILE
    if (access("/proc/self/fd", F_OK) == 0) {
      if (const int nameless = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, owner_only);
          nameless >= 0)
        return nameless;
    }
#endif
    const int descriptor = open(name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, owner_only);
    named_ = descriptor >= 0;
    return descriptor;
  }

  std::string name_;
  bool named_ = false;
  Output output_;
};

// These are links, and may lead to a regular file that the shell has opened.
std::optional<int> own_descriptor(std::string_view path) {
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(folder)) continue;
    int number = 0;
    const auto [end, error] = std::from_chars(path.data() + folder.size(), path.data() + path.size(), number);
    if (error == std::errc() && end == path.data() + path.size()) return number;
  }
  return std::nullopt;
}

Result<void> outcome(const std::string& path, int error) {
  // A reader that has seen enough is no failure.
  if (error != 0 && error != EPIPE) return refuse(path, error);
  return {};
}

// In a folder such as /tmp, anyone could have put a pipe there to read the report.
bool may_be_planted(const struct stat& file, const std::string& folder) {
  struct stat parent{};
  if (file.st_uid == geteuid() || file.st_uid == 0) return false;
  return stat(folder.c_str(), &parent) != 0 || (parent.st_mode & S_IWOTH) != 0;
}

Result<void> write_through(const std::string& path, const struct stat& seen, const FileContent& content) {
  Output output(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC));
  struct stat opened{};
  if (fstat(output.descriptor(), &opened) == 0 &&
      (opened.st_dev != seen.st_dev || opened.st_ino != seen.st_ino || opened.st_uid != seen.st_uid))
    return refuse(path, "it was replaced while it was being opened", "Save it in a folder of your own.");
  return outcome(path, output.fill(content));
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "./" : path.substr(0, slash + 1);
}

// The pipe or device that is written to, or nothing where a new file takes the name.
Result<std::optional<struct stat>> stream_at(const std::string& path) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0 || S_ISREG(file.st_mode)) return std::nullopt;
  if (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode)) {
    if (!may_be_planted(file, folder_of(path))) return file;
    return refuse(path, "it is another user's pipe or device", "Save it under another name.");
  }
  const bool is_link = S_ISLNK(file.st_mode);
  if (stat(path.c_str(), &file) != 0 || S_ISREG(file.st_mode)) return std::nullopt;
  if (S_ISDIR(file.st_mode)) return refuse(path, "it is a folder", "Name a file in it.");
  if (is_link)
    return refuse(path, "it is a link to a pipe or device",
                  "To write there, give the path of the pipe or device itself.");
  return refuse(path, "it is a disk or a socket", "Save it under another name.");
}

}  // namespace

Result<void> save_file(const std::string& path, const FileContent& content) {
  if (const auto number = own_descriptor(path))
    return outcome(path, Output(fcntl(*number, F_DUPFD_CLOEXEC, 0)).fill(content));
  return stream_at(path).and_then([&](const std::optional<struct stat>& stream) {
    return stream ? write_through(path, *stream, content)
                  : outcome(path, Draft(folder_of(path)).publish(path, content));
  });
}

Result<void> check_saveable(const std::string& path) {
  if (own_descriptor(path)) return {};
  return stream_at(path).and_then([&](const std::optional<struct stat>& stream) {
    const int denied = stream ? access(path.c_str(), W_OK) : access(folder_of(path).c_str(), W_OK | X_OK);
    return outcome(path, denied != 0 ? errno : 0);
  });
}

}  // namespace unknot
