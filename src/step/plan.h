/* A step request with its paths resolved, truedep.yaml applied and its last state loaded. */
#pragma once

#include "config/settings.h"
#include "depfile/build_path.h"
#include "step/request.h"
#include "step/state.h"

struct step_plan {
	const struct step_request *request;
	struct step_options options; /* with defaults and settings applied; paths are as given */
	strings outputs;             /* resolved, in the order of `options.outputs` */
	struct settings settings;
	struct path_filter filter;
	const char *working_directory;
	const char *build_directory; /* a build tree without sources, or NULL */
	struct path_style path_style;
	const char *state_directory, *state_path, *stamp_path;
	uint64_t command_hash; /* of everything in the request that can affect the result */
	struct environment_policy policy;
	bool is_duplicate;  /* it has already run or been skipped in this build, for another target
	                     */
	bool is_other_user; /* than the owner of the state directory, as under `sudo make install`
	                     */
	struct step_state last; /* zeroed if there is none */
};

/* Also creates the state directory. */
bool plan_resolve_request(struct arena *arena, const struct step_request *request,
                          struct step_plan *plan, struct error *error);

/* Makes a `path` from the command line absolute, and resolves its directory. */
const char *plan_resolve_path(struct arena *arena, const struct step_plan *plan, const char *path);

/* Whether the depfile for `state` keeps the step dirty, so that every build checks the manifest. */
bool plan_is_always_checked(const struct step_plan *plan, const struct step_state *state);
