/* Parses the database that `make -p` prints in the C locale. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

/* One target or prerequisite. The double-colon rules of a target share an entry. */
struct make_entry {
	const char *name;
	strings inputs, order_only_inputs; /* with duplicates, and `.WAIT` from make 4.4 */
	strings also_makes;
	const char *makefile; /* that defines its recipe, or NULL */
	uint32_t line;        /* of the recipe */
	bool is_target, is_phony, is_intermediate, has_recipe;
	bool has_commands;          /* its recipe is not empty */
	bool ignores_errors;        /* some line of its recipe starts with `-` */
	struct make_target *target; /* owned by the caller */
};

struct make_database {
	const char *directory;   /* NULL if the text is not a database */
	const char *shell_flags; /* or NULL */
	strings makefiles, goals;
	struct map entries;
};

void make_database_parse(struct arena *arena, const char *text, size_t size,
                         struct make_database *database);

/* Finds or adds the entry for `name`, which is not copied. */
struct make_entry *make_database_intern(struct arena *arena, struct make_database *database,
                                        const char *name);
