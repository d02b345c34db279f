/*
 * The shim: the library that every traced process preloads.
 *
 * Its hooks run before constructors, inside malloc(), in signal handlers and after vfork(), so it
 * uses no heap, locks or stdio. Its only imports are weak, so it loads under any glibc and musl. If
 * it cannot attach to the event log, it sends no bypass token and the seccomp tracer sees its
 * calls.
 */
#pragma once

#include "intercept/event_writer.h"

#define SHIM_EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

/* `log->header` is NULL unless the shim is attached. */
extern struct event_writer shim_writer;

extern char **shim_arguments, **shim_environment;

/* Returns the value of a variable, or NULL. `name` includes the "=". */
const char *shim_getenv(const char *name);

/* False if libc knows that this process has only ever had one thread. */
bool shim_may_have_threads(void);

bool shim_attach(void);
