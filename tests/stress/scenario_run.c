#include "scenarios.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

struct scenario_run *scenario_run_new(unsigned number)
{
	struct scenario_run *r = calloc(1, sizeof(*r));

	if (!r || !(r->err = vitro_error_new()))
		abort();
	r->fd = -1;
	snprintf(r->name, sizeof(r->name), "out%08x", number);
	if (mkdir(r->name, 0700) < 0)
		abort();
	return r;
}

void scenario_run_record(struct scenario_run *r, const char *line)
{
	const size_t size = strlen(line);

	if (r->size + size + 2 > sizeof(r->output))
		abort();
	r->size += (size_t)sprintf(r->output + r->size, "%s\n", line);
}

static bool remove_sandbox(struct scenario_run *r)
{
	struct vitro_sandbox *sandbox = NULL;
	int status = vitro_sandbox_open(r->name, &sandbox, NULL);

	if (status == 0)
		status = vitro_sandbox_remove(sandbox, NULL);
	vitro_sandbox_free(sandbox);
	return status == 0 || status == VITRO_E_NO_SUCH_SANDBOX;
}

static bool remove_image(struct scenario_run *r)
{
	const int status = vitro_image_remove(NULL, r->name, NULL);

	return status == 0 || status == VITRO_E_NO_SUCH_IMAGE;
}

bool scenario_run_release(struct scenario_run *r)
{
	vitro_pool_free(r->pool);
	vitro_audit_free(r->audit);
	vitro_repro_free(r->repro);
	vitro_schedule_free(r->schedule);
	vitro_sandbox_free(r->restarted);
	vitro_sandbox_free(r->sandbox);
	vitro_command_free(r->command);
	vitro_spec_free(r->spec);
	close_fd(&r->fd);
	return (!r->has_sandbox || remove_sandbox(r)) && (!r->has_image || remove_image(r));
}

void scenario_run_free(struct scenario_run *r)
{
	vitro_error_free(r->err);
	free(r);
}

static bool is_variable(const char *key)
{
	static const char *const keys[] = { "*_ms",	"*_ns",	   "*_at",    "*pid",
					    "peak_*",	"id",	   "usage",   "samples",
					    "timeline", "created", "started", "env-values" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (fnmatch(keys[i], key, 0) == 0)
			return true;
	return false;
}

static void normalize(json_t *value)
{
	const char *key;
	json_t *member;
	size_t i;

	json_array_foreach (value, i, member)
		normalize(member);
	json_object_foreach (value, key, member) {
		if (is_variable(key))
			json_object_set_new(value, key, json_null());
		else
			normalize(member);
	}
}

char *scenario_run_normalized_output(const struct scenario_run *r)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	for (const char *line = r->output, *end; (end = strchr(line, '\n')); line = end + 1) {
		json_t *value = json_loadb(line, (size_t)(end - line), 0, NULL);

		normalize(value);
		if (value)
			json_dumpf(value, out, JSON_COMPACT);
		else
			fwrite(line, 1, (size_t)(end - line), out);
		fputc('\n', out);
		json_decref(value);
	}
	fclose(out);
	for (char *at = text; (at = strstr(at, r->name));)
		memset(at, '_', strlen(r->name));
	return text;
}

char *expected_output(const struct scenario *scenario)
{
	static unsigned next_number = 0xf0000000;
	struct scenario_run *r = scenario_run_new(next_number++);
	const int status = scenario->run(r);
	char *output;

	if (!scenario_run_release(r) || status != 0) {
		fprintf(stderr, "%s fails as it is: %s\n", scenario->name,
			vitro_error_message(r->err));
		output = NULL;
	} else {
		output = scenario_run_normalized_output(r);
	}
	scenario_run_free(r);
	return output;
}

bool is_same_output(const char *output, const char *expected)
{
	size_t same = 0;

	while (output[same] && output[same] == expected[same])
		same++;
	if (output[same] == expected[same])
		return true;
	same = same > 60 ? same - 60 : 0;
	fprintf(stderr, "  got:     %.300s\n  and not: %.300s\n", output + same, expected + same);
	return false;
}
