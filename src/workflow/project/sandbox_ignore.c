#include "workflow/project/sandbox_ignore.h"

#include "git/gitignore.h"
#include "project/git_dir.h"
#include "sandbox/files/change_list.h"

/* Past any of these limits the rules hide nothing, so the changes are only more complete. */
#define MAX_RULES_SIZE (1U << 20)
#define MAX_TOTAL_SIZE (128U << 20)
#define MAX_WORK (UINT64_C(1) << 33) /* bytes of patterns tried */

struct ignore_directory {
	char *path;
	bool is_ignored;
	bool is_work_tree;
	bool has_listed_rules; /* otherwise its .gitignore is that of the base */
	uint64_t rules_size;
	struct gitignore patterns;
	bool has_read_index;
	bool has_whole_index;
	struct strlist tracked;
};

struct listing {
	struct ignore_directory *directories;
	tree_callback *take;
	void *context;
};

struct reading {
	struct sandbox_ignore *rules;
	struct strlist paths;
	struct buffer *texts;
};

void sandbox_ignore_release(struct sandbox_ignore *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		struct ignore_directory *directory = &rules->directories[i];

		gitignore_release(&directory->patterns);
		strlist_release(&directory->tracked);
		free(directory->path);
	}
	free(rules->directories);
}

static void reading_release(struct reading *reading)
{
	for (size_t i = 0; reading->texts && i < reading->paths.count; i++)
		buffer_release(&reading->texts[i]);
	free(reading->texts);
	strlist_release(&reading->paths);
}

static int take_text(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	struct reading *reading = context;

	if ((reading->rules->bytes += entry->bytes.size) <= MAX_TOTAL_SIZE &&
	    buffer_append(&reading->texts[entry->index], entry->bytes.data, entry->bytes.size) < 0)
		return error_no_memory(err);
	return 0;
}

static int read_texts(struct reading *reading, struct vitro_error *err)
{
	if (!(reading->texts = calloc(reading->paths.count + 1, sizeof(*reading->texts))))
		return error_no_memory(err);
	return tree_query(reading->rules->client, TREE_READ, &reading->paths, take_text, reading,
			  err);
}

static int add_patterns(struct sandbox_ignore *rules, struct ignore_directory *directory,
			struct slice text, struct vitro_error *err)
{
	if (rules->bytes <= MAX_TOTAL_SIZE && gitignore_add(&directory->patterns, text) < 0)
		return error_no_memory(err);
	rules->bytes += directory->patterns.size;
	return 0;
}

static int take_listed(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	const struct listing *listing = context;
	struct ignore_directory *directory = &listing->directories[entry->index];

	if (!entry->name || strcmp(entry->name, ".git") == 0)
		directory->is_work_tree = entry->mode;
	if (!entry->name || strcmp(entry->name, ".gitignore") == 0) {
		directory->has_listed_rules = true;
		directory->rules_size = S_ISREG(entry->mode) ? entry->size : 0;
	}
	return listing->take(listing->context, entry, err);
}

static bool needs_reading(const struct ignore_directory *directory)
{
	return directory->rules_size > 0 && directory->rules_size <= MAX_RULES_SIZE;
}

/* The sandbox is asked only for the files that it may have changed. */
static int read_rules(struct sandbox_ignore *rules, struct vitro_error *err)
{
	AUTO(reading_release) struct reading reading = { .rules = rules };

	for (size_t i = rules->sorted_count; i < rules->count; i++) {
		struct ignore_directory *directory = &rules->directories[i];
		AUTO_FREE char *path = project_path(directory->path, ".gitignore");
		struct version old = { 0 };

		if (!path || (needs_reading(directory) && strlist_add(&reading.paths, path) < 0))
			return error_no_memory(err);
		if (!directory->has_listed_rules)
			TRY(base_read(rules->base, path, &old, err));
		if (S_ISREG(old.mode) && old.size <= MAX_RULES_SIZE)
			TRY(add_patterns(rules, directory, (struct slice){ old.data, old.size },
					 err));
	}
	TRY(read_texts(&reading, err));
	for (size_t i = rules->sorted_count, next = 0; i < rules->count; i++)
		if (needs_reading(&rules->directories[i]))
			TRY(add_patterns(rules, &rules->directories[i],
					 slice_of(buffer_text(&reading.texts[next++])), err));
	return 0;
}

static int compare_directories(const void *left, const void *right)
{
	return strcmp(((const struct ignore_directory *)left)->path,
		      ((const struct ignore_directory *)right)->path);
}

int sandbox_ignore_list(struct sandbox_ignore *rules, const struct strlist *directories,
			tree_callback *take, void *context, struct vitro_error *err)
{
	struct listing listing = { .take = take, .context = context };

	if (directories->count == 0)
		return 0;
	for (size_t i = 0; i < directories->count; i++) {
		const char *path = directories->items[i];
		const bool is_ignored = sandbox_ignore_matches(rules, path, true);
		struct ignore_directory *added = ARRAY_ADD(rules->directories, rules->count);

		if (!added || !(added->path = strdup(path)))
			return error_no_memory(err);
		added->is_ignored = is_ignored;
		added->is_work_tree = strlist_has(&rules->project->repositories, path);
	}
	listing.directories = rules->directories + rules->sorted_count;
	TRY(tree_query(rules->client, TREE_LIST, directories, take_listed, &listing, err));
	TRY(read_rules(rules, err));
	qsort(rules->directories, rules->count, sizeof(*rules->directories), compare_directories);
	rules->sorted_count = rules->count;
	return 0;
}

/* Returns NULL for the top, and in a directory that was not listed. */
static struct ignore_directory *find_parent(const struct sandbox_ignore *rules, const char *path)
{
	const char *slash = strrchr(path, '/');

	return *path ? find_by_path(rules->directories, rules->sorted_count,
				    sizeof(*rules->directories), path,
				    slash ? (size_t)(slash - path) : 0)
		     : NULL;
}

static const char *below(const struct ignore_directory *directory, const char *path)
{
	return path + strlen(directory->path) + (*directory->path != '\0');
}

/* The last line of the nearest file that matches decides. Rules end at a nested repository. */
bool sandbox_ignore_matches(struct sandbox_ignore *rules, const char *path, bool is_directory)
{
	const struct ignore_directory *directory = find_parent(rules, path);

	if (rules->bytes > MAX_TOTAL_SIZE)
		return false;
	if (directory && directory->is_ignored && !directory->is_work_tree)
		return true;
	while (directory) {
		const enum gitignore_verdict verdict =
			(rules->work += directory->patterns.size) > MAX_WORK
				? GITIGNORE_KEPT
				: gitignore_match(&directory->patterns, below(directory, path),
						  is_directory);

		if (verdict != GITIGNORE_UNDECIDED)
			return verdict == GITIGNORE_IGNORED;
		directory = directory->is_work_tree ? NULL : find_parent(rules, directory->path);
	}
	return false;
}

/* A .git that is a file keeps its index elsewhere. A new repository has none yet. */
static int read_index(struct sandbox_ignore *rules, struct ignore_directory *top,
		      struct vitro_error *err)
{
	AUTO(reading_release) struct reading reading = { .rules = rules };
	int is_whole;

	if (strlist_take(&reading.paths, project_path(top->path, ".git")) < 0 ||
	    strlist_take(&reading.paths, project_path(top->path, ".git/index")) < 0)
		return error_no_memory(err);
	TRY(read_texts(&reading, err));
	is_whole = reading.texts[1].size > 0
			   ? index_list_paths(&reading.texts[1], true, &top->tracked)
			   : reading.texts[0].size == 0;
	for (size_t i = 0; i < top->tracked.count; i++)
		rules->bytes += strlen(top->tracked.items[i]);
	top->has_read_index = true;
	top->has_whole_index = is_whole > 0 && rules->bytes <= MAX_TOTAL_SIZE;
	strlist_sort(&top->tracked);
	return is_whole < 0 ? error_no_memory(err) : 0;
}

int sandbox_ignore_is_tracked(struct sandbox_ignore *rules, const char *path,
			      struct vitro_error *err)
{
	struct ignore_directory *top = find_parent(rules, path);

	while (top && !top->is_work_tree)
		top = find_parent(rules, top->path);
	if (!top)
		return 0;
	if (!top->has_read_index)
		TRY(read_index(rules, top, err));
	return !top->has_whole_index || index_has(&top->tracked, below(top, path));
}
