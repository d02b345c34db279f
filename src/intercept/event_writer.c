#include "intercept/event_writer.h"

#include "base/path.h"
#include "intercept/number.h"

#include <fcntl.h>

char *format_proc_path(char *path, pid_t pid, const char *name)
{
	path = stpcpy(path, "/proc/");
	path = pid ? number_format(path, (uint64_t)pid, 10) : stpcpy(path, "thread-self");
	return stpcpy(stpcpy(path, "/"), name);
}

void event_writer_set_program(struct event_writer *writer, const char *path)
{
	const char *name = path_get_name(path);

	for (size_t i = 0; name[i] && i + 1 < sizeof writer->program; i++)
		writer->program[i] = name[i];
}

static const char *get_program_name(struct event_writer *writer)
{
	char path[PROC_PATH_SIZE];

	if (*writer->program)
		return writer->program;
	format_proc_path(path, writer->pid, "comm");

	long fd = bypass_syscall(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	long length = bypass_syscall(read, fd, writer->program, sizeof writer->program);

	bypass_syscall(close, fd);
	if (length > 1)
		writer->program[length - 1] = '\0';
	else
		stpcpy(writer->program, "a process");
	return writer->program;
}

void event_writer_log(struct event_writer *writer, enum event_kind kind, unsigned flags,
                      const char *path, const char *other)
{
	struct event event = {kind, (uint8_t)flags, writer->trace_id, .path = path,
	                      .other = other ?: ""};

	if (kind == EVENT_MKDIR)
		writer->log->header->mkdir_count++;
	if (!(flags & EVENT_SKIP_DEDUP) && event_log_contains(writer->log, &event))
		return;
	event.program = get_program_name(writer);
	event_log_append(writer->log, &event);
}

void event_writer_count_shim(struct event_writer *writer, enum event_kind kind)
{
	if (!writer->log->header->has_seccomp)
		event_writer_log(writer, kind, EVENT_SKIP_DEDUP, "", NULL);
}

void event_writer_fail(struct event_writer *writer, const char *reason)
{
	event_writer_log(writer, EVENT_INCOMPLETE, 0, get_program_name(writer), reason);
}

void event_writer_require_seccomp(struct event_writer *writer, const char *reason)
{
	if (!writer->log->header->has_seccomp)
		event_writer_fail(writer, reason);
}
