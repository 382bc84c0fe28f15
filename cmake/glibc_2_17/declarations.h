// What the headers of glibc 2.17 lack. The compiler reads this before each file that calls the kernel.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
// The kernel's own, after glibc's.
#include <linux/memfd.h>
#include <linux/stat.h>

#define SYS_openat2 __NR_openat2
#define AT_STATX_DONT_SYNC 0x4000
#ifndef O_TMPFILE
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif
#define PTRACE_EVENT_STOP 128
#define EM_RISCV 243
#define NT_ARM_PAC_MASK 0x406
#ifndef NT_FILE
#define NT_FILE 0x46494c45
#define NT_SIGINFO 0x53494749
#endif

#ifdef __cplusplus
extern "C" {
#endif
pid_t gettid(void);
int tgkill(pid_t process, pid_t thread, int signal);
int memfd_create(const char* name, unsigned flags);
int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status);
const char* sigabbrev_np(int signal);
#ifdef __cplusplus
}
#endif
