// The functions of later releases of glibc, on what 2.17 has.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "declarations.h"

#pragma GCC visibility push(hidden)

pid_t gettid(void) { return (pid_t)syscall(__NR_gettid); }

int tgkill(pid_t process, pid_t thread, int signal) {
  return (int)syscall(__NR_tgkill, process, thread, signal);
}

int memfd_create(const char* name, unsigned flags) { return (int)syscall(__NR_memfd_create, name, flags); }

static struct statx_timestamp timestamp_of(struct timespec time) {
  return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (__u32)time.tv_nsec};
}

// As in glibc, kernels before 4.11 answer through fstatat, without the time of birth.
int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  const int result = (int)syscall(__NR_statx, folder, path, flags, mask, status);
  if (result == 0 || errno != ENOSYS) return result;
  struct stat old;
  if (fstatat(folder, path, &old, flags & ~AT_STATX_DONT_SYNC) != 0) return -1;
  *status = (struct statx){.stx_mask = STATX_BASIC_STATS,
                           .stx_blksize = (__u32)old.st_blksize,
                           .stx_nlink = (__u32)old.st_nlink,
                           .stx_uid = old.st_uid,
                           .stx_gid = old.st_gid,
                           .stx_mode = (__u16)old.st_mode,
                           .stx_ino = old.st_ino,
                           .stx_size = (__u64)old.st_size,
                           .stx_blocks = (__u64)old.st_blocks,
                           .stx_atime = timestamp_of(old.st_atim),
                           .stx_ctime = timestamp_of(old.st_ctim),
                           .stx_mtime = timestamp_of(old.st_mtim),
                           .stx_rdev_major = major(old.st_rdev),
                           .stx_rdev_minor = minor(old.st_rdev),
                           .stx_dev_major = major(old.st_dev),
                           .stx_dev_minor = minor(old.st_dev)};
  return 0;
}

const char* sigabbrev_np(int signal) {
#define NAMED(name) [SIG##name] = #name
  static const char* const names[NSIG] = {
      NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),  NAMED(TRAP),   NAMED(ABRT), NAMED(BUS),
      NAMED(FPE),  NAMED(KILL),   NAMED(USR1), NAMED(SEGV), NAMED(USR2),   NAMED(PIPE), NAMED(ALRM),
      NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT), NAMED(STOP),   NAMED(TSTP), NAMED(TTIN),
      NAMED(TTOU), NAMED(URG),    NAMED(XCPU), NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),
      NAMED(POLL), NAMED(PWR),    NAMED(SYS)};
  return signal >= 0 && signal < NSIG ? names[signal] : NULL;
}
