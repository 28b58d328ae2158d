/* Reads the scripts that commands ran, so that a rule can see what they evaluate. */
#include "base/text/glob.h"
#include "fs/path.h"
#include "sandbox/files/contents.h"
#include "workflow/audit/observations.h"

#define MAX_SCRIPTS 2000U
#define MAX_SCRIPT_SIZE (1U << 20)
#define MAX_TOTAL_SIZE (16U << 20)

struct reading {
	json_t *texts;
	const struct strlist *paths;
};

static int take_text(void *context, const struct content *content)
{
	const struct reading *reading = context;

	if (content->is_link || content->is_binary)
		return 0;
	return json_object_set_new_nocheck(reading->texts, reading->paths->items[content->index],
					   json_text(buffer_text(&content->bytes)));
}

char *script_of_command(const struct audit_observations *observed,
			const struct seen_command *command)
{
	const struct package_script *owner = command_owner(observed, command);

	if (owner && owner->script && command->cwd && strcmp(owner->manager, "pip") == 0 &&
	    &observed->seen->commands[owner->command] == command)
		return path_clean(command->cwd, "setup.py");
	return command_file(command);
}

static bool is_from_image(const struct audit_observations *observed, const char *path)
{
	static const char *const of_system[] = { "/usr/*", "/bin/*", "/sbin/*", "/lib/*" };

	return MATCHES_ANY(path, of_system) && !path_changed_by(observed, path) &&
	       !(observed->sandbox->target && path_is_within(path, observed->sandbox->target));
}

static int choose_scripts(const struct audit_observations *observed, struct strlist *paths)
{
	for (size_t i = 0; i < observed->seen->command_count && paths->count < MAX_SCRIPTS; i++) {
		const struct seen_command *command = &observed->seen->commands[i];
		AUTO_FREE char *path = script_of_command(observed, command);

		if (!path)
			return -1;
		if (path[0] != '/' || command_manager(command) || is_from_image(observed, path) ||
		    json_object_get(observed->script_texts, path))
			continue;
		TRY(json_object_set_nocheck(observed->script_texts, path, json_null()));
		TRY(strlist_add(paths, path));
	}
	return 0;
}

int observe_script_texts(struct audit_observations *observed)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct reading reading = { observed->script_texts = json_object(), &paths };
	struct contents_query query = { .take = take_text, .context = &reading };
	struct vitro_error problem;

	TRY(reading.texts ? choose_scripts(observed, &paths) : -1);
	query.request = (struct content_request){ .paths = paths,
						  .max_each = MAX_SCRIPT_SIZE,
						  .max_total = MAX_TOTAL_SIZE };
	if (paths.count == 0 || contents_read(observed->sandbox->control_fd, &query, &problem) == 0)
		return 0;
	if (problem.cause == ENOMEM)
		return -1;
	return observations_add_gap(observed, TOPIC_COMMANDS, false,
				    "the scripts that ran could not be read: %s", problem.message);
}
