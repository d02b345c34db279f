#include "shim/hooks.h"

#include "intercept/exec.h"
#include "intercept/number.h"
#include "intercept/syscall_events.h"
#include "shim/shim.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <utime.h>

#pragma weak __errno_location
#pragma weak pthread_setcanceltype

enum {
	SAMPLING_THRESHOLD = 256,
	SAMPLING_PERIOD = 16
};

#define UNWRAP(...) __VA_ARGS__
#if ARCH_HAS_OLD_CALLS
#define EITHER(old, new) UNWRAP old
#else
#define EITHER(old, new) UNWRAP new
#endif

/* Like glibc, enables asynchronous cancellation while blocked at a cancellation point. */
static inline long make_call(long number, unsigned traits, const long arguments[static 5])
{
	int type;

	if (!(traits & CANCELS) || !shim_may_have_threads() || !pthread_setcanceltype)
		return exec_syscall(&shim_writer, number, arguments);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);

	long result = exec_syscall(&shim_writer, number, arguments);

	pthread_setcanceltype(type, &type);
	return result;
}

static long intercept_chdir(struct call *call, long number, const long arguments[static 5])
{
	syscall_events_log(&shim_writer, call, at_path_probe(call->file, 0));

	long result = exec_syscall(&shim_writer, number, arguments);

	shim_writer.log->header->cwd_epoch++;
	return result;
}

/* faccessat() fails with EFAULT if it cannot read `address`. */
static bool is_readable(const void *address)
{
	return bypass_syscall(faccessat, -1, address, 0) != -EFAULT;
}

/* The kernel may reject another argument before it reads a path. */
static bool has_bad_path(const struct call *call, long result)
{
	return result == -EINVAL &&
	       ((call->file.path && !is_readable(call->file.path)) ||
	        (call->destination.path && !is_readable(call->destination.path)));
}

/* Returning an error instead would run the command's error handling. */
static _Noreturn void wait_for_restart(void)
{
	const struct timespec poll_interval = {.tv_nsec = 10 * 1000 * 1000};

	for (;; bypass_syscall(nanosleep, &poll_interval, NULL))
		if (shim_writer.log->header->closed)
			bypass_syscall(kill, bypass_syscall(getpid, 0), SIGKILL);
}

/* Returns the result or -errno. */
static long intercept_call(long number, unsigned traits, const long arguments[static 5])
{
	struct call call = syscall_table_decode(syscall_table_find(0, number), arguments);
	bool is_active = event_writer_is_active(&shim_writer);

	if (call.action == CALL_EXEC) {
		const long *vectors = arguments + (number == SYS_execve ? 1 : 2);
		long result = exec_traced(&shim_writer, call.file, (char **)vectors[0],
		                          (char **)vectors[1], call.flags);

		if (result == -ECANCELED && is_active)
			wait_for_restart();
		return result;
	}
	if (!is_active)
		return make_call(number, traits, arguments);
	if (call.action == CALL_DENY)
		return -ENOSYS;
	if (call.action == CALL_CHDIR)
		return intercept_chdir(&call, number, arguments);
	if (call.how && is_readable(call.how))
		syscall_table_apply_options(&call, call.how);
	if (syscall_events_must_announce(&shim_writer, &call) && !has_bad_path(&call, -EINVAL)) {
		enum announcement status = syscall_events_announce(&shim_writer, &call);

		if (status == ANNOUNCEMENT_REFUSED)
			return -EIO;
		/* As in another network namespace. The seccomp tracer will announce this call. */
		if (status == ANNOUNCEMENT_UNDELIVERED) {
			event_writer_require_seccomp(
				&shim_writer, "changed a file that truedep could not back up");
			return arch_syscall(number, arguments[0], arguments[1], arguments[2],
			                    arguments[3], arguments[4], 0);
		}
	}
	syscall_events_prepare(&shim_writer, &call);

	long result = make_call(number, traits, arguments);

	if (!has_bad_path(&call, result))
		syscall_events_log(&shim_writer, &call, result);
	return result;
}

/*
 * glibc implements fstat() as fstatat() with an empty path, which runs the filter and is slower. A
 * path is unsafe to read until the kernel has accepted it, so the last such pointer is cached.
 */
static const char *_Atomic empty_path;

/*
 * Looking up a new key causes a CPU cache miss, so after many consecutive misses only a sample is
 * looked up. The resulting duplicates are harmless, as is a race on the counter.
 */
static bool is_duplicate(uint64_t key)
{
	static _Atomic unsigned miss_count;
	unsigned misses = atomic_load_explicit(&miss_count, memory_order_relaxed);
	bool is_hit = (misses < SAMPLING_THRESHOLD || misses % SAMPLING_PERIOD == 0) &&
	              event_log_has_key(shim_writer.log, key);

	if (misses || !is_hit)
		atomic_store_explicit(&miss_count, is_hit ? 0 : misses + 1, memory_order_relaxed);
	return is_hit;
}

/* Fast path for read-only lookups, which need no decoding and are often duplicates. */
static inline void log_lookup(enum call_action action, uint32_t flags, struct at_path file,
                              long result)
{
	uint64_t error_number = result < 0 ? (uint64_t)-result : 0;
	uint64_t key = at_path_get_key(&shim_writer, file,
	                               (uint64_t)action << 48 | error_number << 32 | flags);

	if (key && is_duplicate(key))
		return;
	syscall_events_log(&shim_writer, &(struct call){action, (int)flags, file, .is_new = key},
	                   result);
	if (key)
		event_log_add_key(shim_writer.log, key);
}

static long intercept_lookup(long number, unsigned traits, const long arguments[static 5])
{
	uint32_t flags = (uint32_t)arguments[number == SYS_openat ? 2 : 3];
	struct at_path file = {(int)arguments[0], (const char *)arguments[1]};

	if (number == SYS_newfstatat && flags == AT_EMPTY_PATH && file.dirfd >= 0 && file.path &&
	    file.path == empty_path && !*file.path)
		return bypass_syscall(fstat, file.dirfd, arguments[2]);

	long result = make_call(number, traits, arguments);

	if (result == -EFAULT || result == -EINVAL || result == -EBADF || !file.path)
		return result;
	if (*file.path)
		log_lookup(number == SYS_openat ? CALL_OPEN : CALL_STAT, flags, file, result);
	else
		empty_path = file.path;
	return result;
}

/* realpath() calls readlink() on every component, and compilers call it for every header. */
static long intercept_readlink(long number, const long arguments[static 5])
{
	bool has_dirfd = number == SYS_readlinkat;
	struct at_path file = {has_dirfd ? (int)arguments[0] : AT_FDCWD,
	                       (const char *)arguments[has_dirfd]};
	int capacity = (int)arguments[has_dirfd + 2];
	long result = exec_syscall(&shim_writer, number, arguments);

	if (capacity > 0 && result != -EFAULT && result != -EBADF && file.path && *file.path)
		log_lookup(CALL_STAT, AT_SYMLINK_NOFOLLOW, file, result);
	return result;
}

static long dispatch_call(long number, unsigned traits, const long arguments[static 5])
{
	if (!event_writer_is_active(&shim_writer))
		return intercept_call(number, traits, arguments);
	if (number == SYS_newfstatat ||
	    (number == SYS_openat && !(arguments[2] & (O_ACCMODE | O_CREAT | O_TRUNC))))
		return intercept_lookup(number, traits, arguments);
	if (number == SYS_readlinkat || number == EITHER((SYS_readlink), (SYS_readlinkat)))
		return intercept_readlink(number, arguments);
	return intercept_call(number, traits, arguments);
}

static long set_errno(long result)
{
	if (!syscall_failed(result))
		return result;
	errno = (int)-result;
	return -1;
}

/* Implements the _FORTIFY_SOURCE buffer check. */
static long check_size(long size, long capacity)
{
	if ((unsigned long)size > (unsigned long)capacity)
		__builtin_trap();
	return size;
}

/* The common body of all hooks. `packed` is `number << 8 | traits`. */
NOINLINE static long run_hook(long a, long b, long c, long d, long e, long packed)
{
	return set_errno(dispatch_call(packed >> 8, packed & 0xff, (const long[]){a, b, c, d, e}));
}

#define FIRST_FIVE(a, b, c, d, e, ...) a, b, c, d, e
#define RUN_HOOK(traits, call, ...) \
	run_hook(FIRST_FIVE(__VA_ARGS__, 0, 0, 0, 0, 0), SYS_##call << 8 | (traits))
#define DEFINE_FUNCTION(function) \
	long function(long a UNUSED, long b UNUSED, long c UNUSED, long d UNUSED, long e UNUSED, \
	              long f UNUSED, long g UNUSED)
#define DEFINE(name) DEFINE_FUNCTION(hook_##name)

/*
 * libc's headers declare these names with other types, so they are exported as asm labels. musl
 * defines some as macros, so `name` is only ever pasted or stringified.
 */
#define EXPORT(alias_name, label) \
	SHIM_EXPORT hook_function alias_name __asm__(label) __attribute__((alias("hook_" label)));
#define CUSTOM(name, traits) EXPORT(exported_##name, #name)
#define HOOK(name, traits, ...) \
	DEFINE_FUNCTION(hook_##name) \
	{ \
		return RUN_HOOK(traits, __VA_ARGS__); \
	} \
	EXPORT(exported_##name, #name)
#include "shim/hooks.def"

DEFINE(faccessat)
{
	const long arguments[5] = {a, b, c, d};
	long result = (int)d ? intercept_call(SYS_faccessat2, 0, arguments) : -ENOSYS;

	/* Before Linux 5.8 there is only faccessat(), which takes no flags. */
	return set_errno(result == -ENOSYS ? intercept_call(SYS_faccessat, 0, arguments) : result);
}

DEFINE(fchmodat)
{
	char link[32];
	struct stat status = {0};

	if (!(int)d)
		return run_hook(a, b, c, 0, 0, SYS_fchmodat << 8);
	if ((int)d != AT_SYMLINK_NOFOLLOW)
		return set_errno(-EINVAL);

	/* The system call takes no flags, so libc uses an O_PATH descriptor. */
	long fd = intercept_call(SYS_openat, 0, (long[5]){a, b, O_PATH | O_NOFOLLOW | O_CLOEXEC});
	long result = fd < 0 ? fd : bypass_syscall(fstat, fd, &status);

	number_format(stpcpy(link, "/proc/self/fd/"), (unsigned)fd, 10);
	if (!result && S_ISLNK(status.st_mode))
		result = -EOPNOTSUPP;
	if (!result)
		result = intercept_call(SYS_fchmodat, 0, (long[5]){AT_FDCWD, (long)link, c});
	if (fd >= 0)
		bypass_syscall(close, fd);
	return set_errno(result);
}

static long set_times(long dirfd, long path, const struct timeval *input, long flags)
{
	struct timespec times[2];

	for (int i = 0; input && i < 2; i++)
		times[i] = (struct timespec){input[i].tv_sec, input[i].tv_usec * 1000};
	return run_hook(dirfd, path, input ? (long)times : 0, flags, 0, SYS_utimensat << 8);
}

DEFINE(utime)
{
	const struct utimbuf *input = (const struct utimbuf *)b;

	return set_times(AT_FDCWD, a,
	                 input ? (struct timeval[]){{input->actime}, {input->modtime}} : NULL, 0);
}

DEFINE(utimes)
{
	return set_times(AT_FDCWD, a, (const struct timeval *)b, 0);
}

DEFINE(lutimes)
{
	return set_times(AT_FDCWD, a, (const struct timeval *)b, AT_SYMLINK_NOFOLLOW);
}

DEFINE(futimesat)
{
	return set_times(a, b, (const struct timeval *)c, 0);
}

static void detach_for_own_filter(void)
{
	if (event_writer_is_active(&shim_writer))
		event_writer_require_seccomp(&shim_writer, "installed a seccomp filter of its own");
	shim_writer.has_own_filter = true;
}

DEFINE(prctl)
{
	if ((int)a == PR_SET_SECCOMP && c)
		detach_for_own_filter();
	return set_errno(arch_syscall(SYS_prctl, a, b, c, d, e, 0));
}

DEFINE(syscall)
{
	const struct syscall_spec *spec = syscall_table_find(0, a);

	if (spec && !spec->arguments[5])
		return run_hook(b, c, d, e, f, a << 8);
	if (spec && event_writer_is_active(&shim_writer) && !shim_writer.log->header->has_seccomp) {
		struct call call = syscall_table_decode(spec, (long[5]){b, c, d, e, f});

		if (!has_bad_path(&call, -EINVAL))
			syscall_events_log(&shim_writer, &call, RESULT_PENDING);
	}
	if (a == SYS_seccomp && (int)b == SECCOMP_SET_MODE_FILTER && d)
		detach_for_own_filter();
	return set_errno(arch_syscall(a, b, c, d, e, f, g));
}
