/* Shared fixtures: cmocka, an arena and a temporary directory. */
#pragma once

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/path.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define IN_SCRATCH(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

/* Runs `check_row` as one test for each row of `table`, which has a `name` field. */
#define RUN_TABLE(table, check_row) \
	({ \
		struct CMUnitTest tests[COUNT(table)]; \
		for (size_t i = 0; i < COUNT(table); i++) \
			tests[i] = (struct CMUnitTest){.name = (table)[i].name, \
			                               .test_func = (check_row), \
			                               .initial_state = (void *)&(table)[i]}; \
		cmocka_run_group_tests(tests, NULL, NULL); \
	})

static struct arena arena;
static struct error error __attribute__((unused));
static const char *scratch;

static inline int enter_scratch(void **state)
{
	char name[] = "/tmp/truedep-test-XXXXXX";

	(void)state;
	if (!mkdtemp(name))
		return -1;
	scratch = path_resolve(&arena, name);
	return chdir(scratch);
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static inline int leave_scratch(void **state)
{
	(void)state;
	return chdir("/") || nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static inline const char *in_scratch(const char *name)
{
	return path_join(&arena, scratch, name);
}

static inline void write_file(const char *name, const char *text)
{
	assert_true(atomic_file_write(name, text, strlen(text), &error));
}

static inline const char *read_file(const char *name)
{
	size_t size;
	const char *text = file_read(&arena, name, SIZE_MAX - 2, &size);

	return text ? text : "(unreadable)";
}
