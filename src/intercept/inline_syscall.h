/* Detects code that bypasses the shim with inline file system calls, as Rust's rustix does. */
#pragma once

bool inline_syscall_scan(long fd, uint64_t offset, uint64_t size);
