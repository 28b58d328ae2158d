/*
 * The pool's threads make sandboxes ahead and wait for used ones to go. Whoever finds no spare
 * makes a sandbox itself, so a failure is always told by the call that it concerns.
 */
#include "sandbox/pool/pool.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "host/init_binary.h"
#include "sandbox/pool/spare.h"

#define MOST_SPARES 64
/* A spare holds on to its image, and may cost money, so a pool that nobody uses lets it go. */
#define LONGEST_IDLE (300 * SECOND)
#define REST_AFTER_FAILURE SECOND
#define REST_AFTER_STANDING_DOWN (5 * SECOND)
/* A caller who comes after a pause is waiting for one answer, and gets the CPUs to itself first. */
#define PAUSE (20 * MILLISECOND)
#define HEAD_START (4 * MILLISECOND)

struct vitro_pool {
	const struct vitro_spec *spec;
	struct vitro_command *model;
	size_t size;
	int program; /* one copy of vitro-init for all, or -1 */
	bool is_primed;
	json_t *first_result;
	atomic_bool is_given_up;

	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_made;
	bool is_closing;
	struct spare ready[MOST_SPARES]; /* the oldest first */
	size_t ready_count;
	size_t making;
	size_t room;	/* for how many, ready or being made, the engine seems to have it */
	size_t waiting; /* takers, for those that are being made */
	struct vitro_process *used[MOST_SPARES];
	size_t used_count;
	uint64_t taken_at; /* 0 until a sandbox has been made, and so the image is there */
	uint64_t rests_until;
	pthread_t threads[2 * MOST_SPARES];
	size_t thread_count;
};

int vitro_pool_new(const struct vitro_spec *spec, const struct vitro_command *model,
		   unsigned spares, struct vitro_pool **pool, struct vitro_error *err)
{
	AUTO_FREE struct vitro_pool *made = malloc(sizeof(*made));

	if (!made)
		return error_no_memory(err);
	*made = (struct vitro_pool){
		.spec = spec,
		.model = spare_model(model),
		.size = spares < MOST_SPARES ? spares : MOST_SPARES,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.has_made = PTHREAD_COND_INITIALIZER,
	};
	if (!made->model)
		return error_no_memory(err);
	made->room = made->size;
	made->program = init_image_copy();
	*pool = take_pointer(&made);
	return 0;
}

static bool is_open(void *context, const char *activity, uint64_t done, uint64_t total)
{
	const struct vitro_pool *pool = context;

	(void)activity, (void)done, (void)total;
	return !pool->is_given_up;
}

/* For any thread, once the image has been pulled. */
static struct fetching quiet_fetching(struct vitro_pool *pool)
{
	struct fetching fetching = pool->spec->fetching;

	if (fetching.policy == PULL_ALWAYS)
		fetching.policy = PULL_MISSING;
	fetching.progress = is_open;
	fetching.context = pool;
	return fetching;
}

/* From here to tend(), the lock is held on entry and on return. */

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
	return !pool->is_given_up && pool->taken_at && now < pool->taken_at + LONGEST_IDLE &&
	       pool->ready_count + pool->making < pool->room && spare_is_possible(pool->spec) &&
	       (pool->is_primed || pool->spec->fetching.policy != PULL_ALWAYS);
}

static void rest(struct vitro_pool *pool, uint64_t duration)
{
	const uint64_t end = clock_now() + duration;

	if (pool->rests_until < end)
		pool->rests_until = end;
}

/* A full engine is asked by one thread, and by one more for each sandbox that it then gives. */
static void make_spare(struct vitro_pool *pool)
{
	const struct fetching fetching = quiet_fetching(pool);
	struct vitro_error failure;
	struct spare spare;
	int status;

	pool->making++;
	pthread_mutex_unlock(&pool->lock);
	status = spare_make(&spare, pool->spec, &fetching, pool->model, pool->program, &failure);
	pthread_mutex_lock(&pool->lock);
	pool->making--;
	if (status == 0) {
		pool->ready[pool->ready_count++] = spare;
		pool->room += pool->room < pool->size;
	} else if (failure.fault == FAULT_BUSY) {
		pool->room = 1;
	} else {
		/* Only a want of room passes by itself. Here a taker must succeed first. */
		pool->taken_at = 0;
	}
	if (status < 0)
		rest(pool, REST_AFTER_FAILURE);
	pthread_cond_broadcast(&pool->has_made);
}

static void *tend(void *context)
{
	struct vitro_pool *pool = context;

	pthread_mutex_lock(&pool->lock);
	for (;;) {
		const uint64_t now = clock_now();
		const uint64_t expiry =
			pool->ready_count ? pool->ready[0].made_at + LONGEST_IDLE : NEVER;

		if (pool->used_count > 0)
			remove_sandbox(pool, pool->used[--pool->used_count]);
		else if (pool->ready_count > 0 && (pool->is_closing || now >= expiry))
			remove_sandbox(pool, pop_spare(pool).process);
		else if (pool->is_closing)
			break;
		else if (!wants_spare(pool, now))
			thread_wait(&pool->has_work, &pool->lock, expiry);
		else if (now < pool->rests_until)
			thread_wait(&pool->has_work, &pool->lock, pool->rests_until);
		else
			make_spare(pool);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* A sandbox was had, so others can be. With fewer threads, or none, the pool is only slower. */
static void note_taken(struct vitro_pool *pool)
{
	const uint64_t now = clock_now();

	pthread_mutex_lock(&pool->lock);
	if (now - pool->taken_at > PAUSE && pool->rests_until < now)
		pool->rests_until = now + HEAD_START;
	pool->taken_at = now;
	while (pool->thread_count < 2 * pool->size &&
	       thread_start(&pool->threads[pool->thread_count], tend, pool) == 0)
		pool->thread_count++;
	for (size_t i = pool->ready_count + pool->making; i < pool->room; i++)
		pthread_cond_signal(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
}

/* One that is on its way is waited for, unless others are waiting for them all. */
static bool await_spare(struct vitro_pool *pool, struct spare *spare)
{
	bool has_one;

	pthread_mutex_lock(&pool->lock);
	while (pool->ready_count == 0 && pool->making > pool->waiting) {
		pool->waiting++;
		pthread_cond_wait(&pool->has_made, &pool->lock);
		pool->waiting--;
	}
	has_one = pool->ready_count > 0;
	if (has_one)
		*spare = pop_spare(pool);
	pthread_mutex_unlock(&pool->lock);
	return has_one;
}

static int obtain(struct vitro_pool *pool, const struct vitro_command *command,
		  struct vitro_process **process, struct vitro_error *err)
{
	const struct fetching fetching =
		pool->is_primed ? quiet_fetching(pool) : pool->spec->fetching;
	const bool fits = spare_fits(pool->spec, pool->model, command);
	struct spare spare;

	while (fits && await_spare(pool, &spare)) {
		if (spare_is_current(&spare, pool->spec)) {
			*process = spare.process;
			return spare_assign(&spare, command, err);
		}
		pool_retire(pool, spare.process);
	}
	if (pool->is_given_up)
		return error_set(err, VITRO_E_CANCELLED, "the job was stopped");
	return process_make(pool->spec, &fetching, command, pool->program, process, err);
}

static int blame_spec(int status, struct vitro_error *err)
{
	if (status < 0 && err && err->fault == FAULT_PLAIN)
		err->fault = FAULT_SHARED;
	return status;
}

int pool_take(struct vitro_pool *pool, const struct vitro_command *command,
	      struct vitro_process **process, struct vitro_error *err)
{
	AUTO_PROCESS struct vitro_process *taken = NULL;
	int status = obtain(pool, command, &taken, err);

	/* That is the command's own environment. */
	if (status == VITRO_E_TOO_LARGE)
		return status;
	TRY(blame_spec(status, err));
	note_taken(pool);
	/* Only now, so that the copies are of the files as they are. */
	TRY(blame_spec(process_seed(taken, pool->spec, err), err));
	*process = take_pointer(&taken);
	return 0;
}

void pool_retire(struct vitro_pool *pool, struct vitro_process *process)
{
	/* Whatever may still be running has to be dead on return. */
	if (process && process->is_winding_down) {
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

int pool_prime(struct vitro_pool *pool, struct vitro_error *err)
{
	int status = spare_make(&pool->ready[0], pool->spec, &pool->spec->fetching, pool->model,
				pool->program, err);

	pool->is_primed = true;
	TRY(blame_spec(status, err));
	pool->first_result = result_to_json(pool->ready[0].process->result);
	if (spare_is_possible(pool->spec))
		pool->ready_count = 1;
	else
		vitro_process_free(pool->ready[0].process);
	note_taken(pool);
	return pool->first_result ? 0 : blame_spec(error_no_memory(err), err);
}

json_t *pool_first_result(const struct vitro_pool *pool)
{
	return pool->first_result;
}

void pool_stand_down(struct vitro_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	rest(pool, REST_AFTER_STANDING_DOWN);
	while (pool->ready_count > 0)
		remove_sandbox(pool, pop_spare(pool).process);
	pthread_mutex_unlock(&pool->lock);
}

void pool_give_up(struct vitro_pool *pool)
{
	pool->is_given_up = true;
}

void vitro_pool_free(struct vitro_pool *pool)
{
	if (!pool)
		return;
	pool_give_up(pool);
	pthread_mutex_lock(&pool->lock);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
	pool_stand_down(pool);
	json_decref(pool->first_result);
	vitro_command_free(pool->model);
	close_fd(&pool->program);
	free(pool);
}
