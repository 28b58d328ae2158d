#include "errands.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

struct outing *outing_new(unsigned number)
{
	struct outing *o = calloc(1, sizeof(*o));

	if (!o || !(o->err = vitro_error_new()))
		abort();
	o->fd = -1;
	snprintf(o->name, sizeof(o->name), "out%08x", number);
	if (mkdir(o->name, 0700) < 0)
		abort();
	return o;
}

void outing_note(struct outing *o, const char *line)
{
	const size_t size = strlen(line);

	if (o->size + size + 2 > sizeof(o->answer))
		abort();
	o->size += (size_t)sprintf(o->answer + o->size, "%s\n", line);
}

static bool remove_sandbox(struct outing *o)
{
	struct vitro_sandbox *sandbox = NULL;
	int status = vitro_sandbox_open(o->name, &sandbox, NULL);

	if (status == 0)
		status = vitro_sandbox_remove(sandbox, NULL);
	vitro_sandbox_free(sandbox);
	return status == 0 || status == VITRO_E_NO_SUCH_SANDBOX;
}

static bool remove_image(struct outing *o)
{
	const int status = vitro_image_remove(NULL, o->name, NULL);

	return status == 0 || status == VITRO_E_NO_SUCH_IMAGE;
}

bool outing_release(struct outing *o)
{
	vitro_pool_free(o->pool);
	vitro_audit_free(o->audit);
	vitro_repro_free(o->repro);
	vitro_schedule_free(o->schedule);
	vitro_sandbox_free(o->restarted);
	vitro_sandbox_free(o->sandbox);
	vitro_command_free(o->command);
	vitro_spec_free(o->spec);
	close_fd(&o->fd);
	return (!o->has_sandbox || remove_sandbox(o)) && (!o->has_image || remove_image(o));
}

void outing_free(struct outing *o)
{
	vitro_error_free(o->err);
	free(o);
}

static bool is_unsteady(const char *key)
{
	static const char *const keys[] = { "*_ms",	"*_ns",	   "*_at",    "*pid",
					    "peak_*",	"id",	   "usage",   "samples",
					    "timeline", "created", "started", "env-values" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (fnmatch(keys[i], key, 0) == 0)
			return true;
	return false;
}

static void steady(json_t *value)
{
	const char *key;
	json_t *member;
	size_t i;

	json_array_foreach (value, i, member)
		steady(member);
	json_object_foreach (value, key, member) {
		if (is_unsteady(key))
			json_object_set_new(value, key, json_null());
		else
			steady(member);
	}
}

char *outing_steady_answer(const struct outing *o)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	for (const char *line = o->answer, *end; (end = strchr(line, '\n')); line = end + 1) {
		json_t *value = json_loadb(line, (size_t)(end - line), 0, NULL);

		steady(value);
		if (value)
			json_dumpf(value, out, JSON_COMPACT);
		else
			fwrite(line, 1, (size_t)(end - line), out);
		fputc('\n', out);
		json_decref(value);
	}
	fclose(out);
	for (char *at = text; (at = strstr(at, o->name));)
		memset(at, '_', strlen(o->name));
	return text;
}

char *usual_answer(const struct errand *errand)
{
	static unsigned next_number = 0xf0000000;
	struct outing *o = outing_new(next_number++);
	const int status = errand->run(o);
	char *answer;

	if (!outing_release(o) || status != 0) {
		fprintf(stderr, "%s fails as it is: %s\n", errand->name,
			vitro_error_message(o->err));
		answer = NULL;
	} else {
		answer = outing_steady_answer(o);
	}
	outing_free(o);
	return answer;
}

bool is_same_answer(const char *answer, const char *usual)
{
	size_t same = 0;

	while (answer[same] && answer[same] == usual[same])
		same++;
	if (answer[same] == usual[same])
		return true;
	same = same > 60 ? same - 60 : 0;
	fprintf(stderr, "  got:     %.300s\n  and not: %.300s\n", answer + same, usual + same);
	return false;
}
