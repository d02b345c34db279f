/*
 * A step starts when its dependencies have finished, as in a real build. Missing dependencies are
 * not known yet, so it also never overlaps a step whose outputs its command or scripts mention. If
 * the traces show a conflict between two steps anyway, they are rerun serially.
 */
#include "audit/collect/scheduler.h"

#include "audit/collect/collect.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

struct scheduler {
	struct audit *audit;
	struct arena *arena;
	struct worker *workers;
	struct rerun **running; /* by worker */
	int worker_count, running_count;
	int signals, interruption;

	struct rerun **by_step;
	uint32_t *pending_counts; /* by step: its unfinished dependencies */
	VECTOR(struct rerun *) ready;
	size_t first_ready;
	bool is_serial;

	uint32_t clock;
	size_t done, total;
	double seconds_done, logged_done, logged_left;
};

/* Completes one dependency of each step in `list`. A step without a rerun completes at once. */
static void release_steps(struct scheduler *scheduler, const steps *list)
{
	struct step_analysis *analyses = scheduler->audit->steps;
	step_ids completed = {0};

	for (; list; list = completed.count
	                            ? &analyses[completed.items[--completed.count]].consumers
	                            : NULL) {
		vector_each (step, list) {
			uint32_t id = (*step)->id;

			if (--scheduler->pending_counts[id])
				continue;
			if (scheduler->by_step[id])
				vector_push(scheduler->arena, &scheduler->ready,
				            scheduler->by_step[id]);
			else
				vector_push(scheduler->arena, &completed, id);
		}
	}
}

static void collect_scripts(struct scheduler *scheduler, struct rerun *rerun, struct map *scripts)
{
	const size_t max_script_bytes = 64 << 10;
	struct arena *arena = scheduler->arena;
	size_t size;

	vector_each (line, &rerun->step->lines)
		vector_push(arena, &rerun->texts, *line);
	vector_each (input, &rerun->step->inputs) {
		const struct file *file = (*input)->file;
		const char *text = map_get(scripts, file->path);

		if (!S_ISREG(file->mode) ||
		    !(file->mode & S_IXUSR ||
		      path_has_extension(file->path, ".sh .py .pl .js .rb .cmake")))
			continue;
		if (!text && (text = file_read(arena, file->path, max_script_bytes, &size)))
			map_put(arena, scripts, file->path, (void *)text);
		if (text)
			vector_push(arena, &rerun->texts, text);
	}
}

static void plan_reruns(struct scheduler *scheduler, reruns *list)
{
	struct audit *audit = scheduler->audit;
	size_t count = audit->graph->steps.count;
	bool *is_visited = arena_array(scheduler->arena, bool, count);
	struct map scripts = {0};
	steps roots = {0};

	scheduler->by_step = arena_array(scheduler->arena, struct rerun *, count);
	scheduler->pending_counts = arena_array(scheduler->arena, uint32_t, count);
	vector_each (rerun, list) {
		scheduler->by_step[rerun->step->id] = rerun;
		collect_scripts(scheduler, rerun, &scripts);
		scheduler->logged_left +=
			rerun->step->logged_seconds > 0 ? rerun->step->logged_seconds : 0;
	}
	for (size_t i = 0; i < count; i++) {
		struct step *step = audit_get_sorted(audit, i);

		/* A dependency that comes later in the order closes a cycle. */
		vector_each (id, &audit->full_order.prerequisites[step->id]) {
			if (!is_visited[*id])
				continue;
			scheduler->pending_counts[step->id]++;
			vector_push(audit->arena, &audit->steps[*id].consumers, step);
		}
		is_visited[step->id] = true;
		if (!scheduler->pending_counts[step->id]) {
			scheduler->pending_counts[step->id] = 1;
			vector_push(scheduler->arena, &roots, step);
		}
	}
	release_steps(scheduler, &roots);
}

static bool mentions_output(const struct rerun *rerun, const struct step *other)
{
	vector_each (line, &rerun->texts)
		vector_each (output, &other->outputs)
			if (text_names_path(*line, (*output)->file->path))
				return true;
	return false;
}

static bool may_start(const struct scheduler *scheduler, const struct rerun *rerun)
{
	const struct step *step = rerun->step;

	if (step->pool && step->pool->depth && step->pool->running >= step->pool->depth)
		return false;
	for (int i = 0; i < scheduler->worker_count; i++) {
		const struct step *other =
			scheduler->running[i] ? scheduler->running[i]->step : NULL;

		if (other && (scheduler->is_serial || step_get_file(step) == step_get_file(other) ||
		              mentions_output(rerun, other) ||
		              mentions_output(scheduler->running[i], step) ||
		              (rerun->job.commands.count > 1 &&
		               scheduler->running[i]->job.commands.count > 1)))
			return false;
	}
	return true;
}

static struct rerun *pop_ready(struct scheduler *scheduler)
{
	enum {
		LOOKAHEAD = 64
	};
	struct rerun **ready = scheduler->ready.items;
	size_t first = scheduler->first_ready;

	for (size_t i = first; i < first + LOOKAHEAD && i < scheduler->ready.count; i++) {
		struct rerun *rerun = ready[i];

		if (may_start(scheduler, rerun)) {
			ready[i] = ready[first];
			scheduler->first_ready++;
			return rerun;
		}
	}
	return NULL;
}

static void start_steps(struct scheduler *scheduler)
{
	for (int i = 0; i < scheduler->worker_count; i++) {
		struct rerun *rerun = scheduler->running[i] ? NULL : pop_ready(scheduler);

		if (!rerun)
			continue;
		if (rerun->step->pool)
			rerun->step->pool->running++;
		rerun->started = ++scheduler->clock;
		scheduler->running[i] = rerun;
		scheduler->running_count++;
		worker_send(&scheduler->workers[i], &rerun->job);
	}
}

/* Estimates the time left from the durations in ninja's log and the measured rate. */
static void show_progress(const struct scheduler *scheduler)
{
	const struct audit_options *options = &scheduler->audit->options;
	bool has_log = scheduler->logged_done > 0;
	double done = has_log ? scheduler->logged_done : (double)scheduler->done;
	double left = has_log ? scheduler->logged_left : (double)scheduler->total - done;

	if (options->show_progress)
		options->show_progress(scheduler->done, scheduler->total,
		                       done > 0 ? left / done * scheduler->seconds_done /
		                                          scheduler->worker_count
		                                : -1);
}

static bool finish_step(struct scheduler *scheduler, int index, struct error *error)
{
	struct rerun *rerun = scheduler->running[index];
	const struct step *step = rerun->step;

	if (!worker_receive(scheduler->audit, &scheduler->workers[index], &rerun->outcome))
		return error_set(error, "the process that reran %s was killed",
		                 step_get_name(step));
	if (rerun->outcome.internal_error)
		return error_set(error, "%s", rerun->outcome.internal_error);
	rerun->ended = ++scheduler->clock;
	scheduler->running[index] = NULL;
	scheduler->running_count--;
	scheduler->done++;
	assert(scheduler->done <= scheduler->total);
	scheduler->seconds_done += rerun->outcome.seconds;
	if (step->pool)
		step->pool->running--;
	if (scheduler->is_serial)
		return true;
	if (step->logged_seconds > 0) {
		scheduler->logged_done += step->logged_seconds;
		scheduler->logged_left -= step->logged_seconds;
	}
	release_steps(scheduler, &audit_get_step(scheduler->audit, step)->consumers);
	return true;
}

static bool run_ready(struct scheduler *scheduler, struct error *error)
{
	enum {
		PROGRESS_INTERVAL_MS = 500
	};
	int count = scheduler->worker_count;
	struct pollfd *poll_fds = arena_array(scheduler->arena, struct pollfd, (size_t)count + 1);
	struct signalfd_siginfo signal;

	for (start_steps(scheduler); scheduler->running_count; start_steps(scheduler)) {
		for (int i = 0; i < count; i++)
			poll_fds[i] = (struct pollfd){
				scheduler->running[i] ? scheduler->workers[i].channel : -1, POLLIN};
		poll_fds[count] = (struct pollfd){scheduler->signals, POLLIN};
		show_progress(scheduler);
		poll(poll_fds, (nfds_t)count + 1, PROGRESS_INTERVAL_MS);
		if (poll_fds[count].revents &&
		    read(scheduler->signals, &signal, sizeof signal) > 0) {
			scheduler->interruption = (int)signal.ssi_signo;
			return error_set(error, "interrupted");
		}
		for (int i = 0; i < count; i++)
			if (poll_fds[i].revents && !finish_step(scheduler, i, error))
				return false;
	}
	return true;
}

typedef VECTOR(const struct rerun *) rerun_list;

static bool has_conflict(const struct rerun *rerun, const rerun_list *writers)
{
	const struct outcome *outcome = &rerun->outcome;
	const files *lists[] = {&outcome->read, &outcome->probed, &outcome->absent,
	                        &outcome->touched};

	for (size_t i = 0; i < COUNT(lists); i++)
		vector_each (file, lists[i])
			vector_each (other, &writers[(*file)->id])
				if (*other != rerun && (*other)->started < rerun->ended &&
				    (*other)->ended > rerun->started)
					return true;
	return false;
}

static void queue_conflicting(struct scheduler *scheduler, reruns *list)
{
	struct arena *arena = scheduler->arena;
	rerun_list *writers = arena_array(arena, rerun_list, scheduler->audit->graph->files.count);

	scheduler->is_serial = true;
	vector_each (rerun, list)
		vector_each (file, &rerun->outcome.touched)
			vector_push(arena, &writers[(*file)->id], rerun);
	vector_each (rerun, list) {
		if (scheduler->worker_count > 1 && has_conflict(rerun, writers)) {
			log_debug("audit: %s is rerun alone: a concurrent step changed a file that "
			          "it used",
			          step_get_name(rerun->step));
			vector_push(arena, &scheduler->ready, rerun);
			scheduler->total++;
		}
	}
}

static bool run_all(struct scheduler *scheduler, const struct undo_server *undo, reruns *list,
                    struct error *error)
{
	size_t jobs = (size_t)scheduler->audit->jobs,
	       worker_count = list->count < jobs ? list->count : jobs;
	struct job_builder builder = {scheduler->audit, scheduler->arena};

	scheduler->workers = arena_array(scheduler->arena, struct worker, worker_count);
	scheduler->running = arena_array(scheduler->arena, struct rerun *, worker_count);
	plan_reruns(scheduler, list);
	vector_each (rerun, list) {
		rerun->job = job_create(&builder, rerun->step);
		rerun->job.rule = rerun->rule;
		rerun->job.tree = scheduler->audit->learned_tree;
	}
	for (; (size_t)scheduler->worker_count < worker_count; scheduler->worker_count++)
		if (!worker_start(scheduler->audit, undo, scheduler->workers,
		                  scheduler->worker_count, error))
			return false;
	if (!run_ready(scheduler, error))
		return false;
	queue_conflicting(scheduler, list);
	return run_ready(scheduler, error);
}

bool rerun_steps(struct audit *audit, reruns *list, struct error *error)
{
	static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
	SCOPED_ARENA(arena);
	sigset_t mask, old_mask;
	struct sigaction action;
	const struct undo_options undo_options = invalidate_get_undo_options(audit);
	struct undo_server undo;

	if (!undo_start_server(&undo, &undo_options, error))
		return false;

	sigemptyset(&mask);
	for (size_t i = 0; i < COUNT(stop_signals); i++)
		if (!sigaction(stop_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&mask, stop_signals[i]);

	SCOPED_DESCRIPTOR signals = signalfd(-1, &mask, SFD_CLOEXEC);
	struct scheduler scheduler = {audit, &arena, .signals = signals, .total = list->count};

	sigprocmask(SIG_BLOCK, &mask, &old_mask);

	bool has_succeeded = run_all(&scheduler, &undo, list, error);

	for (int i = 0; i < scheduler.worker_count; i++)
		worker_stop(&scheduler.workers[i]);

	scheduler.done = scheduler.total;
	show_progress(&scheduler);
	undo_stop_server(&undo);
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	if (scheduler.interruption)
		raise(scheduler.interruption);
	return has_succeeded;
}
