/* Compares the shim's string functions with libc's, at every small size and alignment. */
#include "unit.h"

#include <string.h>

/* The Makefile links them in under these names. */
#define OWN(name) __typeof__(name) own_##name
OWN(strlen);
OWN(mempcpy);
OWN(memset);
OWN(memcmp);
OWN(stpcpy);
OWN(strncmp);
OWN(strcmp);
OWN(strrchr);

enum {
	MAX_LENGTH = 70,
	ALIGNMENT_COUNT = 17,
	BUFFER_SIZE = 128
};

static char text[BUFFER_SIZE] __attribute__((aligned(16))), actual[BUFFER_SIZE],
	expected[BUFFER_SIZE];

static void reset_buffers(size_t offset, size_t size)
{
	for (size_t i = 0; i < BUFFER_SIZE; i++) {
		text[i] = (char)(i * 37 % 255 + 1);
		actual[i] = expected[i] = '-';
	}
	text[offset + size] = '\0';
}

#define EACH_CASE \
	for (size_t offset = 0; offset < ALIGNMENT_COUNT; offset++) \
		for (size_t size = 0; reset_buffers(offset, size), size < MAX_LENGTH; size++)

TEST(copies_stay_in_bounds)
{
	EACH_CASE
	{
		assert_ptr_equal(own_mempcpy(actual + 3, text + offset, size), actual + 3 + size);
		memcpy(expected + 3, text + offset, size);
		assert_memory_equal(actual, expected, BUFFER_SIZE);
		assert_ptr_equal(own_memset(actual + offset, 0xab, size), actual + offset);
		memset(expected + offset, 0xab, size);
		assert_memory_equal(actual, expected, BUFFER_SIZE);
	}
}

TEST(strings_end_at_nul)
{
	EACH_CASE
	{
		assert_int_equal(own_strlen(text + offset), size);
		assert_ptr_equal(own_stpcpy(actual, text + offset), actual + size);
		assert_string_equal(actual, text + offset);
		assert_ptr_equal(own_strrchr(text + offset, '&'), strrchr(text + offset, '&'));
		assert_ptr_equal(own_strrchr(text + offset, '\0'), text + offset + size);
	}
}

TEST(comparisons_use_unsigned_bytes)
{
	EACH_CASE
	{
		memcpy(actual, text + offset, size + 1);
		actual[size] = (char)0x80;
		actual[size + 1] = '\0';
		assert_int_equal(own_memcmp(actual, text + offset, size), 0);
		assert_int_equal(own_strncmp(actual, text + offset, size), 0);
		assert_true(own_memcmp(actual, text + offset, size + 9) > 0);
		assert_true(own_strcmp(text + offset, actual) < 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_stay_in_bounds),
		cmocka_unit_test(strings_end_at_nul),
		cmocka_unit_test(comparisons_use_unsigned_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
