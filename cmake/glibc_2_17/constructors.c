// When a position-independent program is started by naming its loader, 2.17's loader runs the constructors,
// and then the program's start-up code runs them again. Each destructor would run twice too.
#include <stdbool.h>

static bool constructed;

__attribute__((constructor)) static void note_construction(void) { constructed = true; }

// NOLINTBEGIN(*-reserved-identifier,*-identifier-naming,cert-dcl*): the linker's --wrap gives these names.
void __real___libc_csu_init(int count, char** arguments, char** environment);

void __wrap___libc_csu_init(int count, char** arguments, char** environment) {
  if (!constructed) __real___libc_csu_init(count, arguments, environment);
}
// NOLINTEND(*-reserved-identifier,*-identifier-naming,cert-dcl*)
