/* Reads an environment such as `environ`, and decides which variables can affect a command. */
#pragma once

#include "base/vector.h"

/* The globs of `env:` in truedep.yaml. */
struct environment_policy {
	strings tracked, ignored;
	strings allowed; /* if empty, all variables are */
};

enum variable_role {
	VARIABLE_IGNORED,
	VARIABLE_COMPARED, /* a change counts if the step names the variable, or an input was
	                      touched */
	VARIABLE_TRACKED,  /* a change always counts */
};

/* A value may be a secret, so only its salted hash is kept. */
struct variable {
	uint64_t hash;
	bool is_from_build_file : 1; /* so the check may not have it; see `has_no_baseline` */
	const char *name;
};

typedef VECTOR(struct variable) variables;

enum variable_role environment_get_role(const struct environment_policy *policy, const char *name);

/* Returns the value of the variable `name`, or NULL. */
const char *environment_get(char *const *environment, const char *name);

/* Returns the variables that `policy` allows. */
char *const *environment_restrict(struct arena *arena, char *const *environment,
                                  const struct environment_policy *policy);

uint64_t environment_create_salt(void);

/* Returns 0 for NULL. */
uint64_t environment_hash_value(const char *value, uint64_t salt);

/* Hashes each variable that `policy` does not ignore. */
variables environment_hash(struct arena *arena, char *const *environment,
                           const struct environment_policy *policy, uint64_t salt);

/* Returns the sorted names that are in only one list, or have different hashes. */
strings environment_find_differences(struct arena *arena, const variables *a, const variables *b);

/* Whether MAKEFLAGS has one of the one-letter options in `letters`. */
bool environment_has_make_option(char *const *environment, const char *letters);

/* With these, make runs no recipe line unless it has $(MAKE) or starts with `+`. */
#define MAKE_DRY_RUN_OPTIONS "nqt"
