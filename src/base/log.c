#include "base/log.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

const char *log_path;

/* One write(), so that the lines of parallel steps do not mix. */
__attribute__((format(printf, 3, 0))) static void write_line(int fd, const char *prefix,
                                                             const char *format, va_list arguments)
{
	SCOPED_ARENA(scratch);
	char text[2 * PATH_MAX];

	vsnprintf(text, sizeof text, format, arguments);

	const char *line =
		arena_printf(&scratch, "%s: %s\n", prefix, text_escape_controls(&scratch, text));

	file_write_all(fd, line, strlen(line));
}

void log_message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(STDERR_FILENO, "truedep", format, arguments);
	va_end(arguments);
}

void log_open(const char *path)
{
	log_path = path && *path ? path : NULL;
}

/* The file is not kept open, so that no traced command can inherit it. */
void log_append(const char *format, ...)
{
	SCOPED_DESCRIPTOR fd = open(log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	char pid[16];
	va_list arguments;

	snprintf(pid, sizeof pid, "%d", getpid());
	va_start(arguments, format);
	write_line(fd, pid, format, arguments);
	va_end(arguments);
}
