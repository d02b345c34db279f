/* The rules of a ninja build that `truedep build` traces, by their commands. */
#pragma once

#include "driver/build/rule.h"
#include "driver/build/tree.h"

struct ninja_rules {
	const struct rule_entry *entries;
	size_t count;
	const char *data, *end;
	const char *log_path; /* of .ninja_log */
};

/* Parses the manifest only if it has changed. Returns false if it is invalid. */
bool ninja_rules_open(struct arena *arena, const struct build_tree *tree,
                      struct ninja_rules *rules);

/* Returns false if `command` is not traced. The rule's recipe lacks its response file. */
bool ninja_rules_find(struct arena *arena, const struct ninja_rules *rules, const char *command,
                      struct build_rule *rule);

/* Like ninja_rules_find(), for an `index` below `rules->count`; but with no prerequisites. */
struct build_rule ninja_rules_get(struct arena *arena, const struct ninja_rules *rules,
                                  size_t index);
