#include "intercept/exec.h"

#include "base/vector.h"
#include "intercept/syscall_events.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>

/* posix_spawn() gives its child a small stack. */
enum {
	MAX_STACK_BYTES = 8 << 10
};

/* An environment variable with a colon-separated list, whose last element must be `item`. */
struct variable {
	const char *name; /* including "=" */
	const char *item;
	bool is_enabled;
	bool is_scalar;    /* `item` is the whole value */
	const char *value; /* the current value, or NULL */
};

static bool is_entry_for(const char *entry, const struct variable *variable)
{
	return *entry == *variable->name && !strncmp(entry, variable->name, strlen(variable->name));
}

static bool is_up_to_date(const struct variable *variable)
{
	if (!variable->value || !variable->is_enabled)
		return !variable->value && !variable->is_enabled;

	size_t length = strlen(variable->value), item_length = strlen(variable->item);
	const char *last = variable->value + (length > item_length ? length - item_length : 0);

	return !strcmp(last, variable->item) && (last == variable->value || last[-1] == ':');
}

/* Writes "NAME=value", and returns a pointer past its NUL, or NULL if the value is empty. */
static char *format_variable(char *out, const struct variable *variable)
{
	size_t item_length = strlen(variable->item);
	char *value = stpcpy(out, variable->name), *end = value;

	for (const char *next = variable->is_scalar ? NULL : variable->value; next && *next;) {
		size_t length = 0;

		while (next[length] && next[length] != ':')
			length++;
		if (length != item_length || memcmp(next, variable->item, length) != 0)
			end = stpcpy(mempcpy(end, next, length), ":");
		next += length + (next[length] == ':');
	}
	if (variable->is_enabled)
		end = stpcpy(end, variable->item);
	else if (end > value)
		*--end = '\0';
	return end > value ? end + 1 : NULL;
}

static void copy_environment(char *const environment[], const struct variable *variables,
                             size_t count, char **copy, char *text)
{
	for (; *environment; environment++) {
		size_t i = 0;

		while (i < count && !is_entry_for(*environment, &variables[i]))
			i++;
		if (i == count)
			*copy++ = *environment;
	}
	for (size_t i = 0; i < count; i++) {
		char *next = format_variable(text, &variables[i]);

		if (next) {
			*copy++ = text;
			text = next;
		}
	}
	*copy = NULL;
}

struct exec_call {
	const struct event_writer *writer;
	struct at_path program;
	char *const *argv;
	int flags;
};

static long call_execve(const struct exec_call *call, char *const environment[])
{
	long path = (long)call->program.path, argv = (long)call->argv, envp = (long)environment;

	if (call->program.dirfd == AT_FDCWD && !call->flags)
		return exec_syscall(call->writer, SYS_execve, (long[5]){path, argv, envp});
	return exec_syscall(call->writer, SYS_execveat,
	                    (long[5]){call->program.dirfd, path, argv, envp, call->flags});
}

static long exec_with_variables(const struct exec_call *call, char *const environment[],
                                struct variable *variables, size_t count)
{
	size_t pointer_count = count + 1, text_size = 0;
	bool is_unchanged = true;

	for (char *const *entry = environment; *entry; entry++, pointer_count++)
		for (size_t i = 0; i < count; i++)
			if (is_entry_for(*entry, &variables[i]))
				variables[i].value = *entry + strlen(variables[i].name);
	for (size_t i = 0; i < count; i++) {
		is_unchanged &= is_up_to_date(&variables[i]);
		text_size += strlen(variables[i].name) + strlen(variables[i].item) +
		             (variables[i].value ? strlen(variables[i].value) : 0) + 2;
	}
	if (is_unchanged)
		return call_execve(call, environment);

	size_t size = pointer_count * sizeof(char *) + text_size;
	char *stack[size <= MAX_STACK_BYTES ? size / sizeof(char *) + 1 : 1], **copy = stack;

	if (size > MAX_STACK_BYTES) {
		long address = arch_syscall(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
		                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (syscall_failed(address))
			return address;
		copy = (char **)address;
	}
	copy_environment(environment, variables, count, copy, (char *)(copy + pointer_count));

	long result = call_execve(call, copy);

	if (copy != stack)
		bypass_syscall(munmap, copy, size);
	return result;
}

/* After setuid() or chroot() the shim may be inaccessible, and the loader would print an error. */
static bool can_preload(struct event_writer *writer, const char *shim)
{
	const struct log_header *header = writer->log->header;

	if (header->closed)
		return false;
	if (!bypass_syscall(faccessat, AT_FDCWD, shim, R_OK) &&
	    (header->has_seccomp ||
	     !bypass_syscall(faccessat, AT_FDCWD, header->path, R_OK | W_OK)))
		return true;
	event_writer_require_seccomp(writer,
	                             "started a program that cannot reach the shim or its log");
	return false;
}

/* As under ldd. */
static bool only_lists_libraries(char *const environment[])
{
	for (; *environment; environment++)
		if (is_entry_for(*environment, &(struct variable){"LD_TRACE_LOADED_OBJECTS="}))
			return true;
	return false;
}

NOINLINE long exec_traced(struct event_writer *writer, struct at_path program, char *const argv[],
                          char *const environment[], int flags)
{
	struct log_header *header = writer->log->header;
	struct call call = {CALL_EXEC, flags, program};
	const struct exec_call exec = {writer, program, argv, .flags = flags};
	char shim[LOG_NAME_SIZE + 1] = "", locator[LOG_NAME_SIZE], *empty[] = {NULL};
	bool is_active = event_writer_is_active(writer);
	long status =
		is_active ? at_path_probe(program, flags & (AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
			  : 0;

	if (!header || status == -EFAULT)
		return call_execve(&exec, environment);
	/* Fast path for PATH searches. */
	if (status == -ENOENT) {
		syscall_events_log(writer, &call, status);
		return status;
	}
	memcpy(shim, header->shim, sizeof header->shim);
	event_log_format_locator(writer->log, writer->trace_id, locator);
	if (!environment)
		environment = empty;

	bool preload =
		is_active && syscall_events_log(writer, &call, status) && can_preload(writer, shim);
	struct variable variables[] = {
		/* The shim replaces libc functions, so other preloads must precede it. */
		{"LD_PRELOAD=", shim, preload && !only_lists_libraries(environment)},
		/* In shim-only mode, only the loader can report its library search. */
		{"LD_AUDIT=", shim, preload && !header->has_seccomp},
		/* gcc's AddressSanitizer otherwise refuses to start after any preload. */
		{"ASAN_OPTIONS=", "verify_asan_link_order=0", true},
		{EVENT_LOG_VARIABLE "=", locator, !header->closed, .is_scalar = true},
	};

	if (event_log_is_restart_pending(header))
		return -ECANCELED;
	header->exec_count++;

	int shim_count = variables[0].is_enabled + variables[1].is_enabled;

	for (int i = 0; i < shim_count; i++)
		event_writer_count_shim(writer, EVENT_SHIM_EXPECTED);

	long result = exec_with_variables(&exec, environment, variables, COUNT(variables));

	for (int i = 0; i < shim_count; i++)
		event_writer_count_shim(writer, EVENT_SHIM_LOADED);
	return result;
}

void exec_self(const struct event_writer *writer, char *const argv[], char *const environment[],
               const char *tunable)
{
	char program[PATH_MAX] = "";

	if (bypass_syscall(readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1) > 0)
		exec_with_variables(&(struct exec_call){writer, {AT_FDCWD, program}, argv},
		                    environment,
		                    &(struct variable){"GLIBC_TUNABLES=", tunable, true}, 1);
}
