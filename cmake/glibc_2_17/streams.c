// Debian's static libraries make the linker ask for copies of these three. When the program is started by
// naming 2.17's loader, the copies stay null, and nothing can be printed. With definitions there are no
// copies.

// NOLINTBEGIN(*-reserved-identifier,*-identifier-naming,cert-dcl*): these are glibc's names.
extern char _IO_2_1_stdin_[], _IO_2_1_stdout_[], _IO_2_1_stderr_[];
// NOLINTEND(*-reserved-identifier,*-identifier-naming,cert-dcl*)

#pragma GCC visibility push(default)
void* stdin = _IO_2_1_stdin_;
void* stdout = _IO_2_1_stdout_;
void* stderr = _IO_2_1_stderr_;
#pragma GCC visibility pop
