#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, bool with_errno, const char *format, ...)
{
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof error->message, format, arguments);
	va_end(arguments);
	if (with_errno) {
		size_t length = strlen(error->message);

		snprintf(error->message + length, sizeof error->message - length, ": %s",
		         strerror(saved_errno));
	}
	errno = saved_errno;
}
