/* Reads the rules of one target of CMake's Makefile generator, without running make. */
#pragma once

#include "graph/graph.h"

/*
 * `makefile` is the target's build.make. A target compiles nothing until its custom commands are
 * done, so each object file also depends on `custom_output`. Call graph_resolve() afterwards.
 */
void cmake_read_target_rules(struct graph *graph, const char *makefile, const char *custom_output);
