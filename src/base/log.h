/* Messages for the user, and the debug log that TRUEDEP_LOG names. */
#pragma once

/* Prints "truedep: " and one line on stderr, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void log_message(const char *format, ...);

/* Appends to `path` from now on. NULL or "" leaves the debug log off. */
void log_open(const char *path);

/* Explains a decision. The arguments are evaluated only if the debug log is on. */
#define log_debug(...) (log_path ? log_append(__VA_ARGS__) : (void)0)

extern const char *log_path;
__attribute__((format(printf, 1, 2))) void log_append(const char *format, ...);
