/* The build directory that `truedep build` works on. */
#pragma once

#include "tool_shim/build_pass.h"

/* Paths are absolute and resolved. */
struct build_tree {
	enum build_tool tool;
	const char *directory, *state_directory;
	const char *source_directory; /* as configured in CMake or Meson, or NULL */
	const char *manifest;         /* for ninja; relative to `directory` */
	const char *program;          /* the tool */
	int64_t started_ns;           /* of `truedep build`; 0 in a step */
	bool is_dedicated;            /* it has no sources */
	bool traces_all, is_dry_run;
};
