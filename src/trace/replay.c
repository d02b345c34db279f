#include "trace/replay.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "intercept/program.h"

#include <dirent.h>

enum {
	BATCH_BYTES = 4 << 10,
	BATCH_NS = 1000 * 1000,
	COMMIT_TIMEOUT_MS = 2000, /* for a writer to commit a reserved entry */
};

static bool is_name_service(const char *socket)
{
	static const char *const prefixes[] = {
		"/var/run/nscd/",        "/run/nscd/",           "/run/systemd/userdb/",
		"/run/systemd/resolve/", "/var/lib/sss/pipes/",  "/var/run/nslcd/",
		"/run/nslcd/",           "/run/samba/winbindd/", "/dev/log",
	};

	for (size_t i = 0; i < COUNT(prefixes); i++)
		if (text_starts_with(socket, prefixes[i]))
			return true;
	return false;
}

static void queue_callback(struct replay *replay, const struct access *access, unsigned uses)
{
	if (replay->has_callbacks &&
	    uses & (access->type == DT_REG ? USE_READ | USE_EXEC : USE_LIST))
		vector_push(replay->tree.arena, &replay->callbacks, access);
}

static void apply_two_path_event(struct access_tree *tree, const struct event *event,
                                 struct access *from)
{
	struct access *to = access_tree_resolve(tree, event->other, 0);

	if (!to)
		return;
	if (event->kind == EVENT_RENAME) {
		access_tree_rename(tree, from, to);
	} else if (event->kind == EVENT_EXCHANGE) {
		access_tree_exchange(tree, from, to);
	} else {
		access_tree_use(tree, from, USE_READ);
		from->ctime_changed = true;
		access_tree_create(tree, to, from->link ? DT_LNK : DT_REG, from->link);
	}
}

static void apply_file_event(struct replay *replay, const struct event *event)
{
	static const uint8_t uses[] = {
		[EVENT_READ] = USE_READ,     [EVENT_UPDATE] = USE_READ | USE_WRITE,
		[EVENT_MODIFY] = USE_WRITE,  [EVENT_SETATTR] = USE_WRITE,
		[EVENT_EXEC] = USE_EXEC,     [EVENT_STAT] = USE_STAT,
		[EVENT_ABSENT] = USE_ABSENT, [EVENT_LIST] = USE_LIST,
	};
	struct access_tree *tree = &replay->tree;
	struct access *access =
		access_tree_resolve(tree, event->path,
	                            (event->flags & EVENT_NOFOLLOW ? 0 : TREE_FOLLOW) |
	                                    (event->kind == EVENT_ABSENT ? TREE_MISSING : 0));

	if (!access)
		return;
	if (event->flags & EVENT_RELATIVE)
		access->has_relative_path = true;
	if (event->kind == EVENT_UPDATE || event->kind == EVENT_MODIFY)
		access->writable = true;
	if (event->kind == EVENT_SETATTR)
		access->ctime_changed = true;
	switch (event->kind) {
	case EVENT_CREATE:
		/* Opening a device or a FIFO for writing creates nothing. */
		if (access->type == DT_CHR || access->type == DT_FIFO)
			access_tree_use(tree, access, USE_WRITE);
		else
			access_tree_create(tree, access, DT_REG, NULL);
		break;
	case EVENT_MKDIR:
		access_tree_create(tree, access, DT_DIR, NULL);
		break;
	case EVENT_SYMLINK:
		access_tree_create(tree, access, DT_LNK, arena_strdup(tree->arena, event->other));
		break;
	case EVENT_DELETE:
		access_tree_remove(tree, access);
		break;
	case EVENT_LINK:
	case EVENT_RENAME:
	case EVENT_EXCHANGE:
		apply_two_path_event(tree, event, access);
		break;
	default:
		if (event->kind >= COUNT(uses) || !uses[event->kind])
			break;
		queue_callback(replay, access, uses[event->kind] & ~access->uses);
		access_tree_use(tree, access, uses[event->kind]);
	}
}

void replay_event(struct replay *replay, const struct event *event)
{
	struct access_tree *tree = &replay->tree;
	struct trace *trace = replay->trace;

	if (!tree->program || strcmp(tree->program, event->program) != 0)
		tree->program = arena_strdup(tree->arena, event->program);
	if (event->kind == EVENT_INCOMPLETE) {
		if (!trace->incomplete)
			trace->incomplete =
				arena_printf(tree->arena, "%s %s", event->path, event->other);
	} else if (event->kind == EVENT_SHIM_EXPECTED || event->kind == EVENT_SHIM_LOADED) {
		replay->missing_shim_count += event->kind == EVENT_SHIM_EXPECTED ? 1 : -1;
	} else if (event->kind == EVENT_DELETED_SYMLINK) {
		deleted_symlinks_add(&tree->deleted_symlinks, event);
	} else if (event->kind == EVENT_CONNECT) {
		if (!trace->server && !is_name_service(event->path))
			trace->server = arena_strdup(tree->arena, event->path);
	} else {
		apply_file_event(replay, event);
	}
}

static void add_to_history(struct trace_history *history, const struct event *event)
{
	buffer_printf(&history->events, "%c%c%s%c%s%c%s%c", event->kind, event->flags,
	              event->program, '\0', event->path, '\0', event->other, '\0');
}

void replay_log_history(struct event_log_reader *reader, struct trace_history *history)
{
	const char *next = buffer_text(&history->events), *end = next + history->events.length;

	while (end - next > 2) {
		struct event event = {(uint8_t)next[0], (uint8_t)next[1], reader->trace_id};

		next += 2;
		event.program = text_read_next(&next, end);
		event.path = text_read_next(&next, end);
		event.other = text_read_next(&next, end);
		event_log_append(&reader->log, &event);
	}
	reader->log.header->epoch++;
	history->events = (struct buffer){history->events.arena};
}

/* Stops at `end`, or after the first event past `batch_end`. */
static enum read_status replay_until(struct replay *replay, uint64_t end, uint64_t batch_end)
{
	struct event_log_reader *reader = replay->reader;
	enum read_status status = replay->is_corrupt ? READ_CORRUPT : READ_EVENT;
	struct event event;

	while (status == READ_EVENT && reader->offset <= batch_end) {
		status = event_log_reader_next(replay->tree.arena, reader, end, &event);
		if (status == READ_EVENT && replay->request->history)
			add_to_history(replay->request->history, &event);
		if (status == READ_EVENT)
			replay_event(replay, &event);
		event_log_reader_trim(reader);
	}
	replay->is_corrupt = status == READ_CORRUPT;
	return status;
}

void replay_start(struct replay *replay, struct arena *arena, struct event_log_reader *reader,
                  const struct trace_request *request, struct trace *trace)
{
	*replay = (struct replay){reader, request, trace};
	access_tree_init(&replay->tree, arena, reader,
	                 request->history ? request->history->started_ns : trace->started);
}

bool replay_batch(struct replay *replay)
{
	const struct event_log_reader *reader = replay->reader;

	if (!replay->callbacks.count)
		return replay_until(replay, reader->log.header->end,
		                    reader->offset + BATCH_BYTES) == READ_EVENT ||
		       replay->callbacks.count;

	/* Each on_use() call may take as long as hashing a large file. */
	int64_t deadline_ns = clock_get_ns(CLOCK_MONOTONIC) + BATCH_NS;

	do {
		const struct access *access = replay->callbacks.items[--replay->callbacks.count];

		if (!access->replaced)
			replay->request->on_use(access, replay->request->context);
	} while (replay->callbacks.count && clock_get_ns(CLOCK_MONOTONIC) < deadline_ns);
	return true;
}

void replay_enable_callbacks(struct replay *replay)
{
	replay->has_callbacks = replay->request->on_use;
	vector_each (access, &replay->tree.used)
		queue_callback(replay, *access, (*access)->uses);
}

/*
 * A cancelled notification fails its call with EINTR unless the signal handler has SA_RESTART, so
 * the output may be wrong. The kernel does not report the affected process. Go programs signal
 * themselves constantly, always with SA_RESTART, so this returns NULL if they are the only programs
 * that bypass the shim.
 */
static const char *explain_lost_notifications(const struct access_tree *tree)
{
	const char *name = "a process";

	vector_each (access, &tree->used) {
		struct program program;

		if (!((*access)->uses & USE_EXEC) || (*access)->type != DT_REG)
			continue;
		program_inspect((*access)->path, true, &program);
		if (program.is_go) {
			name = NULL;
		} else if (program.shim_error) {
			name = (*access)->path;
			break;
		}
	}
	return name ? arena_printf(tree->arena,
	                           "%s may have had a system call interrupted by a signal", name)
	            : NULL;
}

static const char *get_incomplete_reason(struct replay *replay, bool timed_out)
{
	const struct access_tree *tree = &replay->tree;
	struct event_log_reader *reader = replay->reader;

	if (replay->is_corrupt)
		return "the trace's log is full, or the command overwrote it";
	if (timed_out || !event_log_reader_is_intact(reader))
		return "part of the trace's log was lost or overwritten";
	if (replay->missing_shim_count)
		return "a program did not load the shim, and no seccomp tracer was there to see "
		       "its calls";
	if (tree->unresolved_link)
		return arena_printf(tree->arena,
		                    "a path led through %s, which truedep could not follow",
		                    tree->unresolved_link->path);
	if (reader->log.header->lost_notifications != reader->initial_lost_count)
		return explain_lost_notifications(tree);
	return NULL;
}

void replay_finish(struct replay *replay)
{
	const struct log_header *header = replay->reader->log.header;
	struct trace *trace = replay->trace;
	uint64_t end = header->end;
	int waited_ms = 0;

	replay->has_callbacks = false;
	while (!header->has_lost_events && replay_until(replay, end, end) == READ_PENDING &&
	       waited_ms++ < COMMIT_TIMEOUT_MS)
		usleep(1000);
	if (!trace->incomplete)
		trace->incomplete = get_incomplete_reason(replay, waited_ms > COMMIT_TIMEOUT_MS);
	if (trace->incomplete)
		log_debug("trace: incomplete: %s", trace->incomplete);
	trace->accesses = access_tree_finish(&replay->tree);
}
