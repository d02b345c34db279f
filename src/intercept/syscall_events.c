#include "intercept/syscall_events.h"

#include "base/digest.h"
#include "base/vector.h"
#include "intercept/program.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <netinet/in.h>

enum {
	SHORT_PATH_SIZE = 384, /* tried first, since a hook may run on a small signal stack */
	MAX_INTERPRETER_DEPTH = 5,
	DNS_PORT = 53,
};

struct resolved_syscall {
	struct event_writer *writer;
	struct call *call;
	const char *path, *destination;
	unsigned flags; /* enum event_flag */
};

/* What each action does, unless its flags say otherwise. */
static const struct {
	uint8_t event, change; /* CHANGE_KIND_COUNT if it changes no file */
	bool follows_links;    /* unless AT_SYMLINK_NOFOLLOW is set */
} effects[] = {
	[CALL_OPEN] = {0, CHANGE_OPEN},
	[CALL_EXEC] = {EVENT_EXEC, CHANGE_KIND_COUNT, true},
	[CALL_STAT] = {EVENT_STAT, CHANGE_KIND_COUNT, true},
	[CALL_CHDIR] = {EVENT_STAT, CHANGE_KIND_COUNT, true},
	[CALL_LIST] = {EVENT_LIST, CHANGE_KIND_COUNT, true},
	[CALL_MODIFY] = {EVENT_MODIFY, CHANGE_ATTRIBUTES, true},
	[CALL_SETATTR] = {EVENT_SETATTR, CHANGE_ATTRIBUTES, true},
	[CALL_MKDIR] = {EVENT_MKDIR, CHANGE_CREATE},
	[CALL_MKNOD] = {EVENT_CREATE, CHANGE_CREATE},
	[CALL_SYMLINK] = {EVENT_SYMLINK, CHANGE_CREATE},
	[CALL_LINK] = {EVENT_LINK, CHANGE_CREATE},
	[CALL_RENAME] = {EVENT_RENAME, CHANGE_RENAME},
	[CALL_DELETE] = {EVENT_DELETE, CHANGE_REMOVE},
	[CALL_CONNECT... CALL_DENY] = {0, CHANGE_KIND_COUNT},
};

static bool may_create(const struct call *call)
{
	return call->action == CALL_OPEN && (call->flags & (O_CREAT | O_PATH)) == O_CREAT;
}

static bool must_create(const struct call *call)
{
	return call->action == CALL_MKDIR || call->action == CALL_MKNOD ||
	       call->action == CALL_SYMLINK || (may_create(call) && call->flags & O_EXCL);
}

static inline bool follows_links(const struct call *call)
{
	if (call->action == CALL_OPEN)
		return !(call->flags & O_NOFOLLOW) && !must_create(call);
	if (call->action == CALL_LINK)
		return call->flags & AT_SYMLINK_FOLLOW;
	return effects[call->action].follows_links && !(call->flags & AT_SYMLINK_NOFOLLOW);
}

static long probe_path(const char *path, bool follow)
{
	return at_path_probe((struct at_path){AT_FDCWD, path}, follow ? 0 : AT_SYMLINK_NOFOLLOW);
}

static void log_symlinks_before_unlink(struct event_writer *writer, const struct call *call,
                                       struct at_path file, struct at_path destination)
{
	if (call->action == CALL_DELETE || call->action == CALL_RENAME)
		log_symlink_before_unlink(writer, file);
	if (call->action == CALL_RENAME)
		log_symlink_before_unlink(writer, destination);
}

static enum change_kind get_change_kind(const struct call *call)
{
	if (call->action == CALL_OPEN && (call->flags & (O_PATH | O_DIRECTORY) ||
	                                  !(call->flags & (O_ACCMODE | O_CREAT | O_TRUNC))))
		return CHANGE_KIND_COUNT;
	if (call->action == CALL_RENAME && call->flags & RENAME_EXCHANGE)
		return CHANGE_EXCHANGE;
	return effects[call->action].change;
}

/* With RESOLVE_IN_ROOT, an absolute path is relative to the dirfd too. */
static struct at_path get_file(const struct call *call)
{
	struct at_path file = call->file;

	while (call->is_in_root && *file.path == '/')
		file.path++;
	return file;
}

/* Whether `..` or an absolute symlink would escape the dirfd without RESOLVE_IN_ROOT. */
NOINLINE static bool escapes_root(struct event_writer *writer, const struct call *call)
{
	const struct open_options options = {.flags = O_PATH | O_CLOEXEC |
	                                              (call->flags & O_NOFOLLOW),
	                                     .resolve = OPEN_RESOLVE_BENEATH};
	char root[PATH_MAX];

	if (at_path_resolve(writer, (struct at_path){call->file.dirfd, ""}, true, root,
	                    sizeof root) != RESOLVED)
		return true;

	long root_fd = bypass_syscall(openat, AT_FDCWD, root, O_PATH | O_CLOEXEC);
	long fd = bypass_syscall(openat2, root_fd, get_file(call).path, &options, sizeof options);

	bypass_syscall(close, fd);
	bypass_syscall(close, root_fd);
	return fd == -EXDEV;
}

bool syscall_events_must_announce(const struct event_writer *writer, const struct call *call)
{
	return writer->log->header->change_listener.address && call->file.path &&
	       get_change_kind(call) != CHANGE_KIND_COUNT;
}

NOINLINE enum announcement syscall_events_announce(struct event_writer *writer,
                                                   const struct call *call)
{
	char path[PATH_MAX], other_path[call->action == CALL_RENAME ? PATH_MAX : 1], reply = '\0';
	const struct at_path file = call->action == CALL_LINK ? call->destination : get_file(call);
	struct change change = {.kind = get_change_kind(call),
	                        .follows_symlink = call->action != CALL_LINK && follows_links(call),
	                        .path = path};

	if (!file.path ||
	    at_path_resolve(writer, file, change.follows_symlink, path, sizeof path) != RESOLVED)
		return ANNOUNCEMENT_ACCEPTED;
	if (call->action == CALL_RENAME) {
		if (!call->destination.path ||
		    at_path_resolve(writer, call->destination, false, other_path,
		                    sizeof other_path) != RESOLVED)
			return ANNOUNCEMENT_ACCEPTED;
		change.other_path = other_path;
	}
	if ((must_create(call) && !probe_path(path, false)) ||
	    (change.other_path && call->flags & RENAME_NOREPLACE && !probe_path(other_path, false)))
		return ANNOUNCEMENT_ACCEPTED; /* it fails with EEXIST */
	if (!change_notice_send(&writer->log->header->change_listener, &change, &reply,
	                        sizeof reply))
		return ANNOUNCEMENT_UNDELIVERED;
	return reply ? ANNOUNCEMENT_REFUSED : ANNOUNCEMENT_ACCEPTED;
}

void syscall_events_prepare(struct event_writer *writer, struct call *call)
{
	log_symlinks_before_unlink(writer, call, call->file, call->destination);
	if (may_create(call) && !(call->flags & (O_TRUNC | O_EXCL)))
		call->existed = !at_path_probe(get_file(call), 0);
}

static long predict_result(const struct resolved_syscall *resolved)
{
	struct call *call = resolved->call;
	long status = probe_path(resolved->path, follows_links(call));

	log_symlinks_before_unlink(resolved->writer, call,
	                           (struct at_path){AT_FDCWD, resolved->path},
	                           (struct at_path){AT_FDCWD, resolved->destination});
	call->existed = !status;
	if (must_create(call) && !status)
		return -EEXIST;
	if ((must_create(call) || may_create(call)) && status == -ENOENT)
		return 0;
	if (!status && resolved->destination &&
	    (call->action == CALL_LINK || call->flags & RENAME_NOREPLACE) &&
	    !probe_path(resolved->destination, false))
		return -EEXIST;
	return status;
}

static inline enum event_kind get_open_kind(const struct call *call)
{
	int mode = call->flags & O_ACCMODE;

	if (call->flags & (O_PATH | O_DIRECTORY))
		return EVENT_STAT;
	if (call->flags & O_TRUNC || (may_create(call) && !call->existed))
		return EVENT_CREATE;
	return mode == O_RDONLY ? EVENT_READ : mode == O_WRONLY ? EVENT_MODIFY : EVENT_UPDATE;
}

static enum event_kind get_event_kind(const struct call *call)
{
	if (call->action == CALL_OPEN)
		return get_open_kind(call);
	if (call->action == CALL_RENAME && call->flags & RENAME_EXCHANGE)
		return EVENT_EXCHANGE;
	return effects[call->action].event;
}

static bool is_logged(const struct event_writer *writer, uint8_t kind, uint8_t flags,
                      const char *path)
{
	return event_log_contains(writer->log, &(struct event){kind, flags, writer->trace_id,
	                                                       .path = path, .other = ""});
}

/* Skips prediction for repeated opens, such as the loader's, and for opens of the shim itself. */
static bool is_duplicate_read(const struct resolved_syscall *resolved)
{
	const struct event_writer *writer = resolved->writer;
	const struct call *call = resolved->call;

	if (call->action != CALL_OPEN || may_create(call) || get_open_kind(call) != EVENT_READ)
		return false;
	return !strncmp(call->file.path, writer->log->header->shim, LOG_NAME_SIZE) ||
	       is_logged(writer, EVENT_READ, resolved->flags, resolved->path);
}

static bool opens_directory(const struct call *call)
{
	return call->action == CALL_OPEN && (call->flags & O_TMPFILE) == O_DIRECTORY;
}

/* The parent's path came from the kernel, so the path of such a child contains no symlink. */
static bool opens_direct_child(const struct call *call)
{
	const char *name = call->file.path;

	return call->flags & O_NOFOLLOW && !strrchr(name, '/') && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0;
}

/* A failed call still reveals whether the file exists. */
static void log_failure(const struct resolved_syscall *resolved, long result)
{
	struct event_writer *writer = resolved->writer;

	/* The errno does not identify which of the two paths caused it. */
	if (resolved->destination)
		event_writer_log(writer,
		                 probe_path(resolved->destination, false) ? EVENT_ABSENT
		                                                          : EVENT_STAT,
		                 EVENT_NOFOLLOW, resolved->destination, NULL);

	/* An inaccessible path counts as absent. */
	bool is_absent = resolved->destination || result == -EACCES || result == -ENOTDIR
	                         ? probe_path(resolved->path, follows_links(resolved->call)) != 0
	                         : result == -ENOENT;

	event_writer_log(writer, is_absent ? EVENT_ABSENT : EVENT_STAT, resolved->flags,
	                 resolved->path, NULL);
}

/* Scans each file once per trace. */
static void check_inline_syscalls(struct event_writer *writer, const char *path)
{
	uint64_t key = XXH3_64bits_withSeed(
		path, strlen(path), ~(uint64_t)writer->trace_id << 32 | writer->log->header->epoch);

	if (event_log_has_key(writer->log, key))
		return;
	if (program_has_inline_syscalls(path))
		event_writer_log(writer, EVENT_INCOMPLETE, 0, path, "makes its own system calls");
	event_log_add_key(writer->log, key);
}

void syscall_events_check_library(struct event_writer *writer, const char *path)
{
	static const char *const system_prefixes[] = {"/lib/", "/lib64/", "/usr/lib/",
	                                              "/usr/lib64/"};
	const char *slash = strrchr(path, '/');

	if (!slash || !strcmp(slash, "/libc.so.6") || !strncmp(slash, "/ld-", strlen("/ld-")) ||
	    !strncmp(path, writer->log->header->shim, LOG_NAME_SIZE))
		return;
	for (size_t i = 0; i < COUNT(system_prefixes); i++)
		if (!strncmp(path, system_prefixes[i], strlen(system_prefixes[i])))
			return;
	check_inline_syscalls(writer, path);
}

/* Also logs the interpreter, which the kernel opens itself. Returns whether the shim can load. */
NOINLINE static bool log_program(struct event_writer *writer, const char *path, unsigned flags,
                                 int depth)
{
	bool has_seccomp = writer->log->header->has_seccomp;
	struct program program;
	char interpreter[sizeof program.interpreter + SHORT_PATH_SIZE];

	if (has_seccomp && is_logged(writer, EVENT_EXEC, flags, path))
		return true;
	if ((!has_seccomp || writer->log->header->no_new_privs) && program_gains_privileges(path)) {
		writer->log->header->needs_privileges = true;
		if (has_seccomp)
			event_writer_log(
				writer, EVENT_INCOMPLETE, 0, path,
				"is set-id, and ran without its privileges; use --tracer shim");
	}
	program_inspect(path, !has_seccomp, &program);
	if (program.shim_error && !has_seccomp)
		event_writer_log(writer, EVENT_INCOMPLETE, 0, path, program.shim_error);
	else if (!has_seccomp)
		check_inline_syscalls(writer, path);
	if (*program.interpreter && depth < MAX_INTERPRETER_DEPTH) {
		if (at_path_resolve(writer, (struct at_path){AT_FDCWD, program.interpreter}, true,
		                    interpreter, sizeof interpreter) != RESOLVED)
			event_writer_fail(writer,
			                  "ran a program whose interpreter cannot be located");
		else if (probe_path(interpreter, true))
			event_writer_log(writer, EVENT_ABSENT, 0, interpreter, NULL);
		else if (!program.is_script)
			event_writer_log(writer, EVENT_READ, 0, interpreter, NULL);
		else if (!log_program(writer, interpreter, 0, depth + 1))
			program.is_foreign = true;
	}
	event_writer_log(writer, EVENT_EXEC, flags | (program.is_foreign ? EVENT_FOREIGN : 0), path,
	                 NULL);
	return !program.is_foreign;
}

/* `path` has `size` bytes per path. Returns false, logging nothing, to request a retry. */
static bool log_paths(struct event_writer *writer, struct call *call, long result, char *path,
                      size_t size, bool *loads_shim)
{
	char *destination = path + size;
	bool follow = follows_links(call);
	struct resolved_syscall resolved = {writer, call, path,
	                                    .flags = follow ? 0 : EVENT_NOFOLLOW};
	enum resolve_status status = at_path_resolve(writer, get_file(call), follow, path, size);

	/* linkat() of an O_TMPFILE creates the destination. */
	if (status == RESOLVE_NO_PATH && call->action == CALL_LINK && call->destination.path) {
		*call = (struct call){CALL_MKNOD, .file = call->destination};
		return false;
	}
	if (status == RESOLVE_NO_PATH && call->action == CALL_EXEC)
		event_writer_require_seccomp(writer, "ran a program that has no name");
	if (status == RESOLVED && call->destination.path) {
		status = at_path_resolve(writer, call->destination, false, destination, size);
		resolved.destination = destination;
	}
	if (status == RESOLVE_FAILED)
		event_writer_fail(writer, "used a directory that truedep may not see");
	if (status != RESOLVED)
		return status != RESOLVE_TOO_LONG;

	if (*call->file.path != '/')
		resolved.flags |= EVENT_RELATIVE;
	if (call->is_new)
		resolved.flags |= EVENT_SKIP_DEDUP;
	if (result >= 0 && opens_directory(call) && strncmp(path, "/proc/", strlen("/proc/")) != 0)
		at_path_cache_dirfd(writer, (int)result, path, !opens_direct_child(call));
	if (result == RESULT_PENDING && is_duplicate_read(&resolved))
		return true;
	if (result == RESULT_PENDING)
		result = predict_result(&resolved);
	if (result < 0)
		log_failure(&resolved, result);
	else if (call->action == CALL_EXEC)
		*loads_shim = log_program(writer, path, resolved.flags, 0);
	else
		event_writer_log(writer, get_event_kind(call), resolved.flags, path,
		                 call->link_target ?: resolved.destination);
	return true;
}

NOINLINE static void log_long_paths(struct event_writer *writer, struct call *call, long result,
                                    bool *loads_shim)
{
	char paths[call->destination.path ? 2 * PATH_MAX : PATH_MAX];

	if (!log_paths(writer, call, result, paths, PATH_MAX, loads_shim))
		event_writer_fail(writer, "used a path longer than PATH_MAX");
}

NOINLINE static void log_connect(struct event_writer *writer, const struct call *call, long result)
{
	union {
		struct sockaddr_un local;
		struct sockaddr_in internet; /* the port has the same offset in IPv6 */
		char terminated[sizeof(struct sockaddr_un) + 1];
	} address = {.terminated = {0}};
	char *name = address.local.sun_path;

	memcpy(&address, call->address,
	       call->address_length < sizeof address.local ? call->address_length
	                                                   : sizeof address.local);
	if (address.local.sun_family == AF_UNIX) {
		if (result == RESULT_PENDING && *name == '/')
			result = probe_path(name, true);
		if (!*name)
			*name = '@';
		if (result != -ENOENT)
			event_writer_log(writer, EVENT_CONNECT, 0, name, NULL);
	} else if (address.local.sun_family == AF_INET || address.local.sun_family == AF_INET6) {
		/* getaddrinfo() connects to port 0 to sort its results. */
		if (address.internet.sin_port &&
		    __builtin_bswap16(address.internet.sin_port) != DNS_PORT)
			event_writer_log(writer, EVENT_CONNECT, 0, "a network address", NULL);
	}
}

/* Whether the kernel rejected the call before any path lookup. */
static bool is_argument_error(long result)
{
	return result == -EFAULT || result == -ENAMETOOLONG || result == -ENOSYS ||
	       result == -EBADF;
}

static bool has_path(const struct call *call)
{
	if (!call->file.path)
		return false;
	return *call->file.path || ((call->action == CALL_EXEC || call->action == CALL_LINK) &&
	                            call->flags & AT_EMPTY_PATH);
}

bool syscall_events_log(struct event_writer *writer, struct call *call, long result)
{
	char paths[2 * SHORT_PATH_SIZE];
	bool loads_shim = true;

	if (is_argument_error(result))
		return true;

	if (call->action == CALL_NAMESPACE) {
		if (result >= 0 || result == RESULT_PENDING)
			event_writer_fail(writer, "changed its view of the file system");
	} else if (call->action == CALL_CONNECT) {
		if (!call->address)
			event_writer_log(writer, EVENT_CONNECT, 0, "a socket", NULL);
		else if (result != -EINVAL)
			log_connect(writer, call, result);
	} else if (call->action == CALL_LIST ? result > 0 || result == RESULT_PENDING
	                                     : has_path(call)) {
		if (call->action == CALL_LIST)
			call->file.path = "";
		if (call->is_in_root && escapes_root(writer, call))
			event_writer_fail(
				writer,
				"followed an absolute symlink or `..` under RESOLVE_IN_ROOT");
		if (!log_paths(writer, call, result, paths, SHORT_PATH_SIZE, &loads_shim))
			log_long_paths(writer, call, result, &loads_shim);
	}
	return loads_shim;
}
