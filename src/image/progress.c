#include "image/progress.h"

#include <stdio.h>

static void report(struct meter *meter)
{
	meter->next_report = clock_now() + METER_INTERVAL;
	if (!meter->progress(meter->context, meter->activity, meter->work / meter->passes,
			     meter->total))
		meter->abandoned = true;
}

void meter_begin(struct meter *meter, const char *verb, const char *name, uint64_t total,
		 unsigned passes)
{
	snprintf(meter->activity, sizeof(meter->activity), "%s %s", verb, name);
	meter->total = total;
	meter->passes = passes;
	meter->work = 0;
	if (meter->progress)
		report(meter);
}

static bool reports_here(const struct meter *meter)
{
	return meter->progress && pthread_equal(pthread_self(), meter->owner) && meter->passes > 0;
}

int meter_add(struct meter *meter, uint64_t bytes, struct vitro_error *err)
{
	meter->work += bytes;
	if (reports_here(meter) && clock_now() >= meter->next_report)
		report(meter);
	return meter->abandoned ? error_set(err, VITRO_E_CANCELLED, "the operation was cancelled") : 0;
}

void meter_finish(struct meter *meter)
{
	if (reports_here(meter))
		meter->progress(meter->context, NULL, meter->work / meter->passes, meter->total);
}
