#include "base/file.h"
#include "intercept/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("program", 0);
	struct program program;
	char path[32];

	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	file_write_all(fd, data, size);
	program_inspect(path, true, &program);
	close(fd);
	if (!memchr(program.interpreter, '\0', sizeof program.interpreter))
		abort();
	return 0;
}
