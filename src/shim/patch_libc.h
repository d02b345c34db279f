/*
 * fopen(), opendir(), realpath(), posix_spawn() and others call glibc's open() and similar
 * functions directly, bypassing LD_PRELOAD. This overwrites those with jumps to the hooks, in a
 * private copy of each page. If mprotect() fails, the slower seccomp tracer sees the calls.
 */
#pragma once

/* Returns whether every function was patched. The process must be single-threaded. */
bool patch_libc(void);
