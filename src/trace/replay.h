/* Applies the event log to an access tree, mostly while the command is still running. */
#pragma once

#include "trace/access_tree.h"
#include "trace/event_log_reader.h"
#include "trace/trace.h"

struct replay {
	struct event_log_reader *reader;
	const struct trace_request *request;
	struct trace *trace;
	struct access_tree tree;
	accesses callbacks; /* pending on_use() calls */
	bool has_callbacks, is_corrupt;
	int64_t missing_shim_count; /* EVENT_SHIM_EXPECTED minus EVENT_SHIM_LOADED */
};

/* Moves the events of `history` to a new log. Replay adds them to `history` again. */
void replay_log_history(struct event_log_reader *reader, struct trace_history *history);

void replay_start(struct replay *replay, struct arena *arena, struct event_log_reader *reader,
                  const struct trace_request *request, struct trace *trace);

/* Works for about 1 ms or one on_use() call, to bound signal latency. True if more is ready. */
bool replay_batch(struct replay *replay);

/* Queues on_use() calls for the uses so far, and for later ones until replay_finish(). */
void replay_enable_callbacks(struct replay *replay);

/* Replays the remaining events, and completes `trace`. */
void replay_finish(struct replay *replay);

/* Accepts any `event`, including a malformed one. */
void replay_event(struct replay *replay, const struct event *event);
