/*
 * Debian compiles libyaml, Jansson and libinotifytools against glibc, whose headers turn some
 * calls into those below. This lets the test link them against musl; a musl system has its own.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `room` is the size that the compiler knew the destination to have. */
static size_t within(size_t size, size_t room)
{
	if (size > room)
		abort();
	return size;
}

#define DEFINE(type, name, ...) \
	type name(__VA_ARGS__); \
	type name(__VA_ARGS__)

DEFINE(__attribute__((format(printf, 5, 0))) int, __vsnprintf_chk, char *text, size_t size,
       int flag, size_t room, const char *format, va_list arguments)
{
	(void)flag;
	return vsnprintf(text, within(size, room), format, arguments);
}

DEFINE(__attribute__((format(printf, 5, 6))) int, __snprintf_chk, char *text, size_t size, int flag,
       size_t room, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = __vsnprintf_chk(text, size, flag, room, format, arguments);
	va_end(arguments);
	return length;
}

DEFINE(char *, __strncpy_chk, char *to, const char *from, size_t size, size_t room)
{
	return strncpy(to, from, within(size, room));
}

DEFINE(void *, __memcpy_chk, void *to, const void *from, size_t size, size_t room)
{
	return memcpy(to, from, within(size, room));
}

DEFINE(long long, __isoc23_strtoll, const char *text, char **end, int base)
{
	return strtoll(text, end, base);
}

DEFINE(__attribute__((format(printf, 3, 4))) int, __fprintf_chk, FILE *stream, int flag,
       const char *format, ...)
{
	va_list arguments;

	(void)flag;
	va_start(arguments, format);
	int length = vfprintf(stream, format, arguments);
	va_end(arguments);
	return length;
}

DEFINE(__attribute__((format(printf, 3, 4))) int, __asprintf_chk, char **text, int flag,
       const char *format, ...)
{
	va_list arguments;

	(void)flag;
	va_start(arguments, format);
	int length = vasprintf(text, format, arguments);
	va_end(arguments);
	return length;
}

/* Only functions that truedep does not call use these. */
#define DEFINE_UNUSED(name) \
	DEFINE(void, name, void) \
	{ \
		abort(); \
	}

DEFINE_UNUSED(__printf_chk)
DEFINE_UNUSED(__fdelt_chk)
DEFINE_UNUSED(__longjmp_chk)
DEFINE_UNUSED(__sprintf_chk)
DEFINE_UNUSED(__strcat_chk)
