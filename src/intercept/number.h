/* Integer formatting and parsing without libc. */
#pragma once

/* Returns a pointer to the terminating NUL. */
static inline char *number_format(char *text, uint64_t number, unsigned base)
{
	char *end = text + 1;

	for (uint64_t rest = number / base; rest; rest /= base)
		end++;
	*end = '\0';
	for (char *digit = end; digit > text; number /= base)
		*--digit = "0123456789abcdef"[number % base];
	return end;
}

/* Returns a pointer past the last digit. */
static inline const char *number_parse(const char *text, uint64_t *number, unsigned base)
{
	for (*number = 0;; text++) {
		unsigned digit = *text >= 'a'   ? *text - 'a' + 10U
		                 : *text <= '9' ? *text - (unsigned)'0'
		                                : base;

		if (digit >= base)
			return text;
		*number = *number * base + digit;
	}
}
