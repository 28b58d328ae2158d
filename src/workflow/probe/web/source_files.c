#include "workflow/probe/web/source_files.h"

#include "base/text/glob.h"
#include "fs/path.h"
#include "sandbox/files/contents.h"
#include "sandbox/files/listing.h"

#define MAX_DIRECTORIES 1000
#define MAX_FILE_SIZE (1U << 20)
#define MAX_TOTAL_SIZE (32U << 20)
#define FOREIGN_DIRECTORIES                                                                  \
	".* node_modules bower_components venv env site-packages dist-packages __pycache__ " \
	"test tests __tests__ e2e docs examples migrations static public vendor locale"

struct reading {
	struct source *source;
	const char *top;
	struct strlist directories;
	struct strlist files;
	size_t bytes;
};

static void reading_release(struct reading *reading)
{
	strlist_release(&reading->directories);
	strlist_release(&reading->files);
}

/* The program's own script tells more than the working directory, which may be anywhere. */
static char *find_top(const struct probe_session *session)
{
	const struct strlist *command = &session->target.command;
	const char *workdir = sandbox_workdir(session->sandbox);

	for (size_t i = 0; i < command->count; i++) {
		const char *word = command->items[i];

		if (word[0] == '/' && is_source_file(word) &&
		    (strcmp(workdir, "/") == 0 || !path_is_within(word, workdir)))
			return path_clean(word, "..");
	}
	return strdup(workdir);
}

static int take_entry(void *context, const char *path, bool is_directory, struct vitro_error *err)
{
	struct reading *reading = context;
	struct strlist *list = is_directory ? &reading->directories : &reading->files;

	if (is_directory ? matches_any_nocase(path_last_name(path), FOREIGN_DIRECTORIES)
			 : !is_source_file(path))
		return 0;
	if (list->count == (is_directory ? MAX_DIRECTORIES : SOURCE_MAX_ITEMS)) {
		reading->source->is_cut = true;
		return 0;
	}
	return strlist_add(list, path) < 0 ? error_no_memory(err) : 0;
}

static int take_content(void *context, const struct content *content)
{
	struct reading *reading = context;

	reading->bytes += content->bytes.size;
	reading->source->is_cut |= content->is_cut || reading->bytes >= MAX_TOTAL_SIZE;
	return source_add_file(reading->source,
			       reading->files.items[content->index] + strlen(reading->top) + 1,
			       (struct slice){ buffer_text(&content->bytes), content->bytes.size });
}

/* One directory is listed at a time, so that no dependency is ever walked. */
static int read_tree(int control_fd, struct reading *reading, struct vitro_error *err)
{
	struct contents_query query = { .take = take_content, .context = reading };

	for (size_t i = 0; i < reading->directories.count; i++)
		TRY(listing_visit(control_fd, reading->directories.items[i], 1, take_entry, reading,
				  err));
	strlist_sort(&reading->files);
	query.request = (struct content_request){ .paths = reading->files,
						  .max_each = MAX_FILE_SIZE,
						  .max_total = MAX_TOTAL_SIZE };
	return reading->files.count > 0 ? contents_read(control_fd, &query, err) : 0;
}

int source_files_read(struct probe_session *session, struct source *source, struct vitro_error *err)
{
	AUTO_FREE char *top = find_top(session);
	AUTO(reading_release) struct reading reading = { .source = source, .top = top };
	struct vitro_error failure;

	if (!top || strlist_add(&reading.directories, top) < 0)
		return error_no_memory(err);
	if (strcmp(top, "/") == 0)
		return probe_session_unexplored(session, "the source", err,
						"the working directory is /; name its own with -w");
	if (read_tree(sandbox_control_fd(session->sandbox), &reading, &failure) < 0)
		return probe_session_unexplored(session, "the source", err, "%s", failure.message);
	return 0;
}
