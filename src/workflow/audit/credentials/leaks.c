/* Lists the places in which the value of a decoy or of a secret turned up. */
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "base/text/affix.h"
#include "base/text/format.h"
#include "sandbox/accessors/result.h"
#include "workflow/audit/collect/locations.h"
#include "workflow/audit/credentials/sent_values.h"
#include "workflow/audit/rules/evaluate.h"

#define MAX_LISTED 1000U
#define MAX_FILE_SIZE (4U << 20)
#define MAX_BYTES (128U << 20)

struct search {
	struct audit_observations *observed;
	json_t *rows;
	uint64_t omitted;
	struct mask secrets;
	struct strlist paths; /* of the files to read */
	uint64_t bytes_read;
};

struct place {
	const char *kind;
	const char *name;
	const struct seen_command *by; /* may be NULL */
	bool has_secret;
};

static void search_release(struct search *search)
{
	mask_release(&search->secrets);
	strlist_release(&search->paths);
}

static int search_text(struct search *search, const struct place *place, struct slice text)
{
	const struct audit_observations *observed = search->observed;
	AUTO_STRLIST struct strlist found = { 0 };
	AUTO_JSON json_t *decoys = NULL;

	TRY(tokens_find(&observed->decoys.tokens, text, &found));
	if (found.count == 0 && !place->has_secret)
		return 0;
	decoys = json_array();
	/* A tool that rewrites its own file keeps the value in it. */
	for (size_t i = 0; i < found.count; i++)
		if (strcmp(found.items[i], place->name) != 0)
			TRY(json_array_append_new(
				decoys, observations_masked_text(observed, found.items[i])));
	if (json_array_size(decoys) == 0 && !place->has_secret)
		return 0;
	if (json_array_size(search->rows) == MAX_LISTED) {
		search->omitted++;
		return 0;
	}
	return json_array_append_new(
		search->rows,
		json_pack("{ss so sO sb so}", "in", place->kind, "place",
			  observations_masked_text(observed, place->name), "decoys", decoys,
			  "secret", place->has_secret, "command",
			  json_integer_or_null(place->by ? place->by - observed->seen->commands
							 : NO_COMMAND)));
}

/* These names are masked already, and no real host has the mask in its name. */
static int search_hosts(struct search *search, const char *list, const char *key)
{
	const struct audit_observations *observed = search->observed;

	FOR_EACH (row, member(observed->lists, list)) {
		const char *host = text_at(row, key);
		const struct place place = {
			"host",
			host,
			command_at(observed, amount_at(row, "command")),
			observed->sandbox->secrets.count > 0 && strstr(host, MASK),
		};

		TRY(search_text(search, &place, slice_of(host)));
	}
	return 0;
}

/* A host whose name has a secret in it is listed under its masked name, and so is not named. */
static struct place request_place(const struct audit_observations *observed, const char *host)
{
	struct place place = { "request", "a host", NULL, false };
	size_t count = 0;

	FOR_EACH (row, member(observed->lists, "connections")) {
		const struct seen_command *by = command_at(observed, amount_at(row, "command"));

		if (!member_equals(row, "host", host))
			continue;
		place.name = host;
		place.by = count++ == 0 || by == place.by ? by : NULL;
	}
	return place;
}

static int search_requests(struct search *search)
{
	AUTO_JSON json_t *by_host = NULL;
	const char *host;
	json_t *values;

	if (sent_values_take(search->observed->sandbox, &by_host) < 0)
		return errno == ENOMEM ? -1
				       : observations_add_gap(search->observed, COVERAGE_LEAKS,
							      false, "requests were not searched");
	json_object_foreach (by_host, host, values) {
		const struct place place = request_place(search->observed, host);

		TRY(search_text(search, &place, slice_of(json_string_value(values))));
	}
	return 0;
}

static int search_commands(struct search *search)
{
	const struct observations *seen = search->observed->seen;

	for (size_t i = 0; i < seen->command_count; i++) {
		const struct seen_command *command = &seen->commands[i];
		AUTO_FREE char *words = format_list(&command->argv, " ");
		/* The first has the user's own arguments. */
		const struct place place = { "command", words, command,
					     command->had_secret && i > 0 };

		TRY(words ? search_text(search, &place, slice_of(words)) : -1);
	}
	return 0;
}

static int search_output(struct search *search, const struct audit_phase *phase,
			 enum vitro_stream stream)
{
	const struct output *output = result_output(phase->result, stream);
	const struct place place = { "output", stream == VITRO_STDOUT ? "stdout" : "stderr", NULL,
				     output->had_secret };

	return search_text(search, &place,
			   (struct slice){ buffer_text(&output->bytes), output->bytes.size });
}

static int search_file(void *context, const struct content *content)
{
	struct search *search = context;
	const char *path = search->paths.items[content->index];
	const struct slice text = { buffer_text(&content->bytes), content->bytes.size };
	struct place place = { "file", path, path_changed_by(search->observed, path), false };
	int has_secret = 0;

	if (search->secrets.secrets->count > 0)
		TRY(has_secret = mask_finds(&search->secrets, text.at, text.size));
	place.has_secret = has_secret;
	search->bytes_read += text.size;
	return search_text(search, &place, text);
}

/* What a package manager unpacked or downloaded was made before the values were. */
static bool may_have_value(const struct audit_observations *observed,
			   const struct file_change *change)
{
	const struct seen_command *writer;

	if (!S_ISLNK(change->after.mode) && change->after.size == 0)
		return false;
	if (!change->is_packaged && !strstr(change->path, "/_cacache/"))
		return true;
	writer = path_changed_by(observed, change->path);
	return writer && !command_serves_manager(observed, writer) &&
	       !ends_with(change->path, ".pyc");
}

static int search_files(struct search *search)
{
	struct audit_observations *observed = search->observed;
	const struct change_set *set = &observed->changes.set;
	struct contents_query query = { { .max_each = MAX_FILE_SIZE, .max_total = MAX_BYTES },
					search_file,
					search };
	struct vitro_error problem;

	/* Caches come last, so that a large one cannot use up the budget. */
	for (int of_caches = 0; of_caches <= 1; of_caches++)
		for (size_t i = 0; i < set->count; i++)
			if (may_have_value(observed, &set->items[i]) &&
			    is_cache(observed->sandbox, set->items[i].path) == of_caches)
				TRY(strlist_add(&search->paths, set->items[i].path));
	query.request.paths = search->paths;
	if (changes_read(&observed->changes, MOMENT_AFTER, &query, &problem) < 0)
		return problem.cause == ENOMEM ? -1
					       : observations_add_gap(observed, COVERAGE_LEAKS,
								      false, "%s", problem.message);
	if (search->bytes_read < MAX_BYTES)
		return 0;
	return observations_add_gap(observed, COVERAGE_LEAKS, false,
				    "only the first %u MiB of changed text files were searched "
				    "for credentials",
				    MAX_BYTES >> 20);
}

int observe_leaks(struct audit_observations *observed)
{
	AUTO(search_release)
	struct search search = { .observed = observed,
				 .rows = observations_new_list(observed, "leaks"),
				 .secrets.secrets = &observed->sandbox->secrets };

	if (!search.rows)
		return -1;
	TRY(search_hosts(&search, "lookups", "name"));
	TRY(search_hosts(&search, "connections", "host"));
	for (size_t i = 0; i < observed->phase_count; i++) {
		TRY(search_output(&search, &observed->phases[i], VITRO_STDOUT));
		TRY(search_output(&search, &observed->phases[i], VITRO_STDERR));
	}
	TRY(search_requests(&search));
	TRY(search_commands(&search));
	TRY(search_files(&search));
	return observations_note_omitted(observed, "leaks", search.omitted);
}
