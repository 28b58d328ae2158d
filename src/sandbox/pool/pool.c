/*
 * The pool's threads prestart sandboxes and wait for used ones to be removed. A caller that finds
 * no spare creates its own sandbox, so a failure is always reported by the call that it affects.
 */
#include "sandbox/pool/pool.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/thread_pool.h"
#include "host/init_binary.h"
#include "project/cache.h"
#include "sandbox/pool/spare.h"

#define MAX_SPARES 64
/* A spare pins its image and may cost money, so an idle pool removes it. */
#define IDLE_TIMEOUT (300 * SECOND)
#define DELAY_AFTER_FAILURE SECOND
#define DELAY_AFTER_DRAIN (5 * SECOND)
/*
 * A caller that arrives after a pause is waiting for a single result, so prestarting is briefly
 * delayed to leave it the CPUs.
 */
#define PAUSE (20 * MILLISECOND)
#define HEAD_START (4 * MILLISECOND)

struct vitro_pool {
	const struct vitro_spec *spec;
	struct vitro_command *model;
	size_t size;
	int program; /* one copy of vitro-init for all, or -1 */
	bool is_primed;
	json_t *first_result;
	struct scratch project_pin; /* of a primed pool, whose sandboxes all get one project */
	atomic_bool is_cancelled;

	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_started;
	bool is_closing;
	struct spare ready[MAX_SPARES]; /* the oldest first */
	size_t ready_count;
	size_t starting;
	size_t capacity; /* how many spares, ready or starting, the engine seems to have capacity
			    for */
	size_t waiting;	 /* callers that are waiting for a starting spare */
	struct vitro_process *used[MAX_SPARES];
	size_t used_count;
	uint64_t taken_at; /* 0 until a sandbox has been created, which shows that the image is
			      present */
	uint64_t paused_until;
	struct thread_pool threads;
	size_t thread_count; /* that are in maintain_spares() */
};

static void maintain_spares(void *context);

int vitro_pool_new(const struct vitro_spec *spec, const struct vitro_command *model,
		   unsigned spares, struct vitro_pool **pool, struct vitro_error *err)
{
	AUTO_FREE struct vitro_pool *made = malloc(sizeof(*made));

	if (!made)
		return error_no_memory(err);
	*made = (struct vitro_pool){
		.spec = spec,
		.project_pin = SCRATCH_INIT,
		.model = spare_model(model),
		.size = spares < MAX_SPARES ? spares : MAX_SPARES,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.has_started = PTHREAD_COND_INITIALIZER,
	};
	if (!made->model)
		return error_no_memory(err);
	made->capacity = made->size;
	thread_pool_init(&made->threads, 2 * made->size, maintain_spares, made);
	made->program = init_binary_copy();
	*pool = take_pointer(&made);
	return 0;
}

static bool continue_unless_cancelled(void *context, const char *activity, uint64_t done,
				      uint64_t total)
{
	const struct vitro_pool *pool = context;

	(void)activity, (void)done, (void)total;
	return !pool->is_cancelled;
}

/* Returns pull options that any thread may use, once the image has been pulled. */
static struct fetch_options quiet_fetch_options(struct vitro_pool *pool)
{
	struct fetch_options fetch = pool->spec->fetch;

	if (fetch.policy == PULL_ALWAYS)
		fetch.policy = PULL_MISSING;
	fetch.progress = continue_unless_cancelled;
	fetch.context = pool;
	if (pool->project_pin.dir >= 0) {
		fetch.project_pin = &pool->project_pin;
		fetch.notice = NULL;
	}
	return fetch;
}

/* To find out whether a project has changed takes as long as to start a sandbox with it. */
static bool can_prestart(const struct vitro_pool *pool)
{
	return spare_is_possible(pool->spec) &&
	       (!pool->spec->config.project.source || pool->project_pin.dir >= 0);
}

/* From here to maintain_spares(), the lock is held on entry and on return. */

static struct spare pop_spare(struct vitro_pool *pool)
{
	const struct spare oldest = pool->ready[0];

	memmove(pool->ready, pool->ready + 1, --pool->ready_count * sizeof(oldest));
	return oldest;
}

static void remove_sandbox(struct vitro_pool *pool, struct vitro_process *process)
{
	pthread_mutex_unlock(&pool->lock);
	vitro_process_free(process);
	pthread_mutex_lock(&pool->lock);
}

static bool wants_spare(const struct vitro_pool *pool, uint64_t now)
{
	return !pool->is_cancelled && pool->taken_at && now < pool->taken_at + IDLE_TIMEOUT &&
	       pool->ready_count + pool->starting < pool->capacity && can_prestart(pool) &&
	       (pool->is_primed || pool->spec->fetch.policy != PULL_ALWAYS);
}

static void pause_prestarting(struct vitro_pool *pool, uint64_t duration)
{
	const uint64_t end = clock_now() + duration;

	if (pool->paused_until < end)
		pool->paused_until = end;
}

/* When the engine is full, only one thread retries. Each success allows one more. */
static void make_spare(struct vitro_pool *pool)
{
	const struct fetch_options fetch = quiet_fetch_options(pool);
	struct vitro_error failure;
	struct spare spare;
	int status;

	pool->starting++;
	pthread_mutex_unlock(&pool->lock);
	status = spare_make(&spare, pool->spec, &fetch, pool->model, pool->program, &failure);
	pthread_mutex_lock(&pool->lock);
	pool->starting--;
	if (status == 0) {
		pool->ready[pool->ready_count++] = spare;
		pool->capacity += pool->capacity < pool->size;
	} else if (failure.fault == FAULT_BUSY) {
		pool->capacity = 1;
	} else {
		/*
		 * Only a lack of capacity clears by itself. After other failures, wait until a
		 * caller succeeds.
		 */
		pool->taken_at = 0;
	}
	if (status < 0)
		pause_prestarting(pool, DELAY_AFTER_FAILURE);
	pthread_cond_broadcast(&pool->has_started);
}

/* Returns only when the pool is freed. */
static void maintain_spares(void *context)
{
	struct vitro_pool *pool = context;

	pthread_mutex_lock(&pool->lock);
	for (;;) {
		const uint64_t now = clock_now();
		const uint64_t expiry =
			pool->ready_count ? pool->ready[0].made_at + IDLE_TIMEOUT : NEVER;

		if (pool->used_count > 0)
			remove_sandbox(pool, pool->used[--pool->used_count]);
		else if (pool->ready_count > 0 && (pool->is_closing || now >= expiry))
			remove_sandbox(pool, pop_spare(pool).process);
		else if (pool->is_closing)
			break;
		else if (!wants_spare(pool, now))
			thread_wait(&pool->has_work, &pool->lock, expiry);
		else if (now < pool->paused_until)
			thread_wait(&pool->has_work, &pool->lock, pool->paused_until);
		else
			make_spare(pool);
	}
	pthread_mutex_unlock(&pool->lock);
}

/*
 * One sandbox was created, so prestarting can work too. If threads cannot be started, the pool is
 * only slower.
 */
static void note_taken(struct vitro_pool *pool)
{
	const uint64_t now = clock_now();

	pthread_mutex_lock(&pool->lock);
	if (now - pool->taken_at > PAUSE && pool->paused_until < now)
		pool->paused_until = now + HEAD_START;
	pool->taken_at = now;
	while (pool->thread_count < 2 * pool->size && thread_pool_submit(&pool->threads) == 0)
		pool->thread_count++;
	for (size_t i = pool->ready_count + pool->starting; i < pool->capacity; i++)
		pthread_cond_signal(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
}

/* Waits for a spare that is starting, unless other callers are already waiting for all of them. */
static bool await_spare(struct vitro_pool *pool, struct spare *spare)
{
	bool has_one;

	pthread_mutex_lock(&pool->lock);
	while (pool->ready_count == 0 && pool->starting > pool->waiting) {
		pool->waiting++;
		pthread_cond_wait(&pool->has_started, &pool->lock);
		pool->waiting--;
	}
	has_one = pool->ready_count > 0;
	if (has_one)
		*spare = pop_spare(pool);
	pthread_mutex_unlock(&pool->lock);
	return has_one;
}

static int acquire_sandbox(struct vitro_pool *pool, const struct vitro_command *command,
			   struct vitro_process **process, struct vitro_error *err)
{
	const struct fetch_options fetch =
		pool->is_primed ? quiet_fetch_options(pool) : pool->spec->fetch;
	const bool fits = spare_fits(pool->spec, pool->model, command);
	struct spare spare;

	TRY(call_check_cancel(err));
	while (fits && await_spare(pool, &spare)) {
		if (spare_is_current(&spare, pool->spec)) {
			*process = spare.process;
			return spare_assign(&spare, command, err);
		}
		pool_retire(pool, spare.process);
	}
	if (pool->is_cancelled)
		return error_set(err, VITRO_E_CANCELLED, "the job was stopped");
	return process_create_sandbox(pool->spec, &fetch, command, pool->program, process, err);
}

static int mark_fault_shared(int status, struct vitro_error *err)
{
	if (status < 0 && err && err->fault == FAULT_PLAIN)
		err->fault = FAULT_SHARED;
	return status;
}

int pool_take(struct vitro_pool *pool, const struct vitro_command *command,
	      struct vitro_process **process, struct vitro_error *err)
{
	ENTER_SCOPE(pool->spec->scope);
	AUTO_PROCESS struct vitro_process *taken = NULL;
	int status = acquire_sandbox(pool, command, &taken, err);

	/* This error comes from the command's own environment, not from the spec. */
	if (status == VITRO_E_TOO_LARGE)
		return status;
	TRY(mark_fault_shared(status, err));
	note_taken(pool);
	/* Copy the files only now, so that they are current. */
	TRY(mark_fault_shared(process_copy_files_in(taken, pool->spec, err), err));
	*process = take_pointer(&taken);
	return 0;
}

void pool_retire(struct vitro_pool *pool, struct vitro_process *process)
{
	/*
	 * Anything that may still be running must be dead on return, so only an exiting sandbox is
	 * deferred.
	 */
	if (process && process->is_exiting) {
		pthread_mutex_lock(&pool->lock);
		if (pool->used_count < pool->thread_count / 2) {
			pool->used[pool->used_count++] = take_pointer(&process);
			pthread_cond_signal(&pool->has_work);
		}
		pthread_mutex_unlock(&pool->lock);
	}
	vitro_process_free(process);
}

int vitro_pool_run(struct vitro_pool *pool, const struct vitro_command *command,
		   struct vitro_result **result, struct vitro_error *err)
{
	struct vitro_process *process;
	int status;

	TRY(pool_take(pool, command, &process, err));
	status = process_start(process, err);
	if (status == 0)
		status = vitro_process_wait(process, result, err);
	pool_retire(pool, process);
	return status;
}

static json_t *describe_sandbox(const struct vitro_process *process)
{
	json_t *result = result_to_json(process->result);

	result = json_with(result, "workdir", json_text_or_null(process->workdir));
	return json_with(result, "user", json_text_or_null(process->user));
}

static int keep_project(struct vitro_pool *pool, struct vitro_error *err)
{
	AUTO(scratch_release) struct scratch pin = SCRATCH_INIT;

	if (!pool->spec->config.project.source)
		return 0;
	TRY(scratch_create(&pin, err));
	TRY(project_share(pool->ready[0].process->state.dir, pin.dir, err));
	pool->project_pin = pin;
	pin = (struct scratch)SCRATCH_INIT;
	return 0;
}

int pool_prime(struct vitro_pool *pool, struct vitro_error *err)
{
	ENTER_SCOPE(pool->spec->scope);
	int status = spare_make(&pool->ready[0], pool->spec, &pool->spec->fetch, pool->model,
				pool->program, err);

	pool->is_primed = true;
	TRY(mark_fault_shared(status, err));
	pool->first_result = describe_sandbox(pool->ready[0].process);
	status = keep_project(pool, err);
	if (can_prestart(pool))
		pool->ready_count = 1;
	else
		vitro_process_free(pool->ready[0].process);
	TRY(mark_fault_shared(status, err));
	note_taken(pool);
	return pool->first_result ? 0 : mark_fault_shared(error_no_memory(err), err);
}

json_t *pool_first_result(const struct vitro_pool *pool)
{
	return pool->first_result;
}

void pool_drain(struct vitro_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pause_prestarting(pool, DELAY_AFTER_DRAIN);
	while (pool->ready_count > 0)
		remove_sandbox(pool, pop_spare(pool).process);
	pthread_mutex_unlock(&pool->lock);
}

void pool_cancel(struct vitro_pool *pool)
{
	pool->is_cancelled = true;
}

static void release_project(struct vitro_pool *pool)
{
	if (pool->project_pin.dir < 0)
		return;

	ENTER_SCOPE(pool->spec->scope);

	scratch_release(&pool->project_pin);
	scratch_sweep_in_background();
}

void vitro_pool_free(struct vitro_pool *pool)
{
	if (!pool)
		return;
	pool_cancel(pool);
	pthread_mutex_lock(&pool->lock);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	thread_pool_release(&pool->threads);
	pool_drain(pool);
	release_project(pool);
	json_decref(pool->first_result);
	vitro_command_free(pool->model);
	close_fd(&pool->program);
	free(pool);
}
