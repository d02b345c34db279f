/* Classifies a step by its rule, its commands and its outputs. */
#pragma once

#include "graph/build_system.h"

/* Returns a mask of `enum command_kind` for the commands of a shell line. */
unsigned role_classify_line(const char *line);
unsigned role_classify_lines(const strings *lines);

/* Whether commands of these `kinds` do more than compile, link, move files or run a build. */
bool role_has_generator_work(unsigned kinds, const char *output);

enum step_role role_classify(const struct build_system *system, struct graph *graph,
                             const struct step *step);

/* Whether one of `lines` starts a program that is known to download or upload. */
bool role_may_use_network(const strings *lines);

/* Whether `name` has no extension, or one that is typical of a stamp file. */
bool role_could_be_stamp(const char *name);

/* Whether `name` is that of a target that cleans, installs, tests or the like. */
bool role_is_maintenance_name(const char *name);

/* Whether a hand-written target `name` is usually no file. */
bool role_is_action_name(const char *name);
