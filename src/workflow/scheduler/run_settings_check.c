/* Compares the settings of a run with those of the records that it resumes. */
#include "base/text/affix.h"
#include "base/text/format.h"
#include "workflow/scheduler/env_digest.h"
#include "workflow/scheduler/run_settings.h"
#include "json/members.h"

#define CONTENT "-content"

/* `earlier` gives the salt, and may be NULL. */
static int add_env_values(struct run_settings *settings, const char *earlier,
			  struct vitro_error *err)
{
	const char *own = text_at(settings->digests, ENV_VALUES);
	struct env_digest digest;

	if (settings->env.count == 0 ||
	    (own[0] && (!earlier || strncmp(own, earlier, SALT_DIGITS) == 0)))
		return 0;
	TRY(env_digest_make(&settings->env, earlier, &digest, err));
	return json_object_set_new(settings->digests, ENV_VALUES, json_text(digest.text)) < 0
		       ? error_no_memory(err)
		       : 0;
}

int run_settings_finish(struct run_settings *settings, struct vitro_error *err)
{
	return add_env_values(settings, NULL, err);
}

static bool differs(const json_t *one, const json_t *other, const char *name)
{
	return !json_equal(json_object_get(one, name), json_object_get(other, name)) &&
	       (json_object_get(one, name) || json_object_get(other, name));
}

/* If a flag itself changed, its content is not reported as well. */
static int describe_change(const json_t *own, const json_t *stored, const char *name,
			   struct strlist *changes)
{
	AUTO_FREE char *flag = NULL;

	if (!differs(own, stored, name))
		return 0;
	if (strcmp(name, ENV_VALUES) == 0)
		return differs(own, stored, "env") || differs(own, stored, "secret")
			       ? 0
			       : strlist_add(changes, "a value of --env, --env-file or --secret");
	if (strcmp(name, "env") == 0)
		return strlist_add(changes, "the variables that --env or --env-file set");
	if (strcmp(name, "program") == 0)
		return strlist_add(changes, "the program or its arguments");
	if (!ends_with(name, CONTENT))
		return strlist_take(changes, format_text("--%.40s", name));
	flag = strndup(name, strlen(name) - strlen(CONTENT));
	if (!flag)
		return -1;
	return differs(own, stored, flag)
		       ? 0
		       : strlist_take(changes, format_text("the content of --%.40s", flag));
}

static int compare_digests(json_t *own, json_t *stored, struct strlist *changes)
{
	const char *name;
	json_t *digest;

	json_object_foreach (own, name, digest)
		TRY(describe_change(own, stored, name, changes));
	json_object_foreach (stored, name, digest)
		if (!json_object_get(own, name))
			TRY(describe_change(own, stored, name, changes));
	return 0;
}

/* A record without "job.settings" still shows some of the settings in its result. */
static int compare_results(const json_t *own, const json_t *record, struct strlist *changes)
{
	static const char *const members[][2] = {
		{ "engine", "--engine" },
		{ "image", "--image or --rootfs" },
		{ "limits.memory.value", "--memory" },
		{ "limits.cpus.value", "--cpus" },
		{ "limits.pids.value", "--pids-limit" },
		{ "limits.disk.value", "--disk" },
		{ "network.mode", "--network or --allow-host" },
	};
	const json_t *result = member(record, "result") ? member(record, "result") : record;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		const json_t *was = member(result, members[i][0]), *is = member(own, members[i][0]);

		if (was && is && !json_equal(was, is))
			TRY(strlist_add(changes, members[i][1]));
	}
	return 0;
}

/* A digest does not say which file has changed, but the times give a good guess. */
static const char *likely_file(const struct run_settings *settings, const json_t *stored)
{
	const char *name;
	json_t *path;

	json_object_foreach (settings->newest, name, path)
		if (json_object_get(stored, name) && differs(settings->digests, stored, name))
			return json_string_value(path);
	return NULL;
}

int run_settings_check(struct run_settings *settings, const json_t *record, const char *path,
		       struct vitro_error *err)
{
	json_t *stored = member(record, "job.settings");
	const char *env_values = json_string_value(json_object_get(stored, ENV_VALUES)), *file;
	AUTO_STRLIST struct strlist changes = { 0 };
	AUTO_FREE char *list = NULL;

	if (env_values)
		TRY(add_env_values(settings, env_values, err));
	if ((json_is_object(stored)
		     ? compare_digests(settings->digests, stored, &changes)
		     : compare_results(settings->first_result, record, &changes)) < 0)
		return error_no_memory(err);
	if (changes.count == 0)
		return 0;
	list = format_list(&changes, "; ");
	if (!list)
		return error_no_memory(err);
	file = likely_file(settings, stored);
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "cannot resume %s: this has changed since job %lld ran: %s",
				   path, integer_at(record, "job.number"), list),
			 err, "undo the change, or name a new results file%s%s",
			 file ? "; the file that changed last is " : "", file ? file : "");
}
