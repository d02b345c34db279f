/*
 * String functions for the shim. libc's are unusable: they are resolved after some hooks run,
 * sanitizers intercept them, and the LD_AUDIT copy of the shim has no libc.
 */

typedef uint32_t __attribute__((may_alias, aligned(1))) half_word;
typedef uint64_t __attribute__((may_alias, aligned(1))) word;
typedef uint8_t __attribute__((vector_size(16), may_alias, aligned(1))) block;

#define AT(type, base, offset) (*(type *)((char *)(base) + (offset)))

/* Reads whole aligned words, which cannot cross into an unmapped page. */
size_t strlen(const char *text)
{
	const uint64_t ones = 0x0101010101010101;
	size_t skipped = (uintptr_t)text % sizeof(word);
	const word *cursor = (const word *)(text - skipped);
	uint64_t bytes = *cursor | ((1ULL << 8 * skipped) - 1), zeros;

	while (!(zeros = (bytes - ones) & ~bytes & ones << 7))
		bytes = *++cursor;
	return (size_t)((const char *)cursor - text + __builtin_ctzll(zeros) / 8);
}

/* The last chunk may overlap the previous one. */
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
#define COPY(type, offset) (AT(type, to, offset) = AT(type, from, offset))
	if (size >= sizeof(block)) {
		for (size_t i = 0; i < size - sizeof(block); i += sizeof(block))
			COPY(block, i);
		COPY(block, size - sizeof(block));
	} else if (size >= sizeof(word)) {
		COPY(word, 0);
		COPY(word, size - sizeof(word));
	} else if (size >= sizeof(half_word)) {
		COPY(half_word, 0);
		COPY(half_word, size - sizeof(half_word));
	} else if (size) {
		COPY(char, 0);
		COPY(char, size / 2);
		COPY(char, size - 1);
	}
	return to;
}

void *mempcpy(void *restrict to, const void *restrict from, size_t size)
{
	return (char *)memcpy(to, from, size) + size;
}

void *memset(void *to, int byte, size_t size)
{
	size_t i = 0;

	for (; i + sizeof(block) <= size; i += sizeof(block))
		AT(block, to, i) = (block){0} + (uint8_t)byte;
	for (; i < size; i++)
		AT(char, to, i) = (char)byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	size_t i = 0;

	while (i + sizeof(word) <= size && AT(word, a, i) == AT(word, b, i))
		i += sizeof(word);
	for (; i < size; i++)
		if (AT(uint8_t, a, i) != AT(uint8_t, b, i))
			return AT(uint8_t, a, i) - AT(uint8_t, b, i);
	return 0;
}

char *stpcpy(char *restrict to, const char *restrict from)
{
	return (char *)mempcpy(to, from, strlen(from) + 1) - 1;
}

int strncmp(const char *a, const char *b, size_t size)
{
	for (size_t i = 0; i < size && (a[i] || b[i]); i++)
		if (a[i] != b[i])
			return (unsigned char)a[i] - (unsigned char)b[i];
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, PTRDIFF_MAX);
}

/* glibc 2.43 defines it as a macro. */
#undef strrchr

char *strrchr(const char *text, int character)
{
	const char *last = NULL;

	do
		if (*text == (char)character)
			last = text;
	while (*text++);
	return (char *)last;
}
