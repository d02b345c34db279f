#include "driver/build/state_edits.h"

#include "base/atomic_file.h"

void state_ignore_variables(struct step_state *state)
{
	static const char *all_variables[] = {"*"};

	state->policy.ignored = (strings){all_variables, 1};
}

void state_forget_inputs(struct step_state *state)
{
	state->manifest.dependencies.count = state->entries.count = state->policy.tracked.count = 0;
	state->unskippable_reason = "its inputs are unknown";
	state_ignore_variables(state);
}

bool state_save_as_up_to_date(struct step_state *state, const char *path)
{
	SCOPED_ARENA(scratch);
	struct error unused;

	state->dirty_reason = NULL;
	return state_save(state, path, &unused) &&
	       atomic_file_write(state_get_stamp_path(&scratch, path), "", 0, &unused);
}
