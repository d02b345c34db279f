/* Included before every source file: common headers, and what musl and older headers lack. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef ALLPERMS
#define ACCESSPERMS 0777
#define ALLPERMS 07777
#endif

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call) \
	({ \
		long result_; \
		do \
			result_ = (call); \
		while (result_ < 0 && errno == EINTR); \
		result_; \
	})
#endif

/* From Linux 5.1, a new system call has the same number on every architecture. */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_open_tree
#define SYS_open_tree 428
#define SYS_move_mount 429
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif

/* The range of page sizes on the supported architectures. */
enum {
	SMALLEST_PAGE = 4 << 10,
	LARGEST_PAGE = 64 << 10
};
