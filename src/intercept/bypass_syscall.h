/*
 * System calls that bypass the seccomp filter, by passing a token as the unused sixth argument. The
 * token depends on the first two arguments, which include the path, so a signal handler that
 * inherits the register cannot bypass the filter with another call.
 */
#pragma once

#include "intercept/arch.h"

/* The upper 32 bits of the bypass token. */
#define BYPASS_TOKEN_TAG 0x74646570U

static inline long bypass_syscall_number(long number, long a, long b, long c, long d, long e)
{
	return arch_syscall(number, a, b, c, d, e,
	                    (long)BYPASS_TOKEN_TAG << 32 | (uint32_t)(a ^ b));
}

/* bypass_syscall(close, fd) returns the result or -errno, and preserves errno. */
#define bypass_syscall(name, ...) BYPASS_SYSCALL_(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0)
#define BYPASS_SYSCALL_(number, a, b, c, d, e, ...) \
	bypass_syscall_number(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

/* For slow paths that would otherwise enlarge the stack frame of every hook. */
#define NOINLINE __attribute__((noinline))

static inline bool syscall_failed(long result)
{
	return (unsigned long)result > -4096UL;
}
