#include "image/parallel.h"

#include "base/thread.h"

/* Enough to fill a link and a few cores, and few enough to bound the decompressors' memory. */
#define CREW_SIZE 4

struct crew {
	crew_task *task;
	void *context;
	size_t count;
	struct meter *meter;
	atomic_size_t next;
	int code; /* this and `failure` belong to the thread that abandoned the job */
	struct vitro_error failure;
};

static void *work(void *argument)
{
	struct crew *crew = argument;

	for (size_t index; !crew->meter->abandoned && (index = crew->next++) < crew->count;) {
		struct vitro_error err = { 0 };
		int code = crew->task(crew->context, index, &err);

		if (code < 0 && !atomic_exchange(&crew->meter->abandoned, true)) {
			crew->code = code;
			crew->failure = err;
		}
	}
	return NULL;
}

static void join(pthread_t thread, struct meter *meter)
{
	struct timespec until;

	do {
		meter_add(meter, 0, NULL);
		clock_gettime(CLOCK_REALTIME, &until);
		until = clock_span((uint64_t)until.tv_sec * SECOND + (uint64_t)until.tv_nsec +
				   METER_INTERVAL);
	} while (pthread_timedjoin_np(thread, NULL, &until) == ETIMEDOUT);
}

int crew_run(crew_task *task, void *context, size_t count, struct meter *meter,
	     struct vitro_error *err)
{
	struct crew crew = { .task = task, .context = context, .count = count, .meter = meter };
	pthread_t threads[CREW_SIZE];
	size_t started = 0;

	while (started < count && started < CREW_SIZE &&
	       thread_start(&threads[started], work, &crew) == 0)
		started++;
	if (started == 0 && count > 0)
		return error_from_errno(err, "cannot start a thread");
	for (size_t i = 0; i < started; i++)
		join(threads[i], meter);
	if (crew.code == 0)
		return meter_add(meter, 0, err);
	error_copy(err, &crew.failure);
	return crew.code;
}
