#include "workflow/audit/credentials/decoys.h"

#include <time.h>

#include "base/sigpipe.h"
#include "data/audit/decoy_variables.list.h"
#include "fs/path.h"
#include "sandbox/accessors/command.h"
#include "sandbox/files/contents.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/files/listing.h"
#include "sandbox/observe/observe.h"
#include "workflow/audit/credentials/decoy_table.h"

#define MAX_DECOY_SIZE (64U << 10)

static const struct {
	const char *name, *value, *host;
} variables[] = { DATA_DECOY_VARIABLES };

enum occupant { OCCUPANT_NONE, OCCUPANT_FILE, OCCUPANT_OTHER };

struct planting {
	struct strlist taken; /* the hidden entries of the home directory */
	bool has_listing;

	struct decoys *decoys;
	const struct audit_sandbox *sandbox;
	struct decoy_entry *entries; /* sorted by path; after choose(), one for each file */
	size_t count;
	size_t mounted;
};

void decoys_release(struct decoys *decoys)
{
	strlist_release(&decoys->files);
	strlist_release(&decoys->directories);
	strlist_release(&decoys->real_files);
	strlist_release(&decoys->variables);
	tokens_release(&decoys->tokens);
}

static void planting_release(struct planting *planting)
{
	strlist_release(&planting->taken);
	free(planting->entries);
}

static int add_taken(void *taken, const char *path, bool is_directory, struct vitro_error *err)
{
	(void)is_directory;
	return *path_last_name(path) == '.' && strlist_add(taken, path) < 0 ? error_no_memory(err)
									    : 0;
}

/* One listing spares a request for each decoy. Without it, each path is asked for. */
static int list_home(struct planting *planting)
{
	const struct audit_sandbox *sandbox = planting->sandbox;
	/* The slash makes it follow a symbolic link. */
	AUTO_FREE char *path = format_text("%s/", sandbox->home);
	struct vitro_error why = { 0 };

	if (!path)
		return -1;
	planting->has_listing = listing_visit(sandbox->control_fd, path, 1, add_taken,
					      &planting->taken, &why) == 0 ||
				why.code == VITRO_E_NO_SUCH_PATH;
	return why.cause == ENOMEM ? -1 : 0;
}

/* Returns an enum occupant, or -1 if memory ran out. `is_top` is for a name in the home itself. */
static int find_occupant(const struct planting *planting, const char *path, bool is_top)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct vitro_error why;

	if (path_is_within_any(path, &planting->decoys->directories) ||
	    (is_top && planting->has_listing && !strlist_has(&planting->taken, path)))
		return OCCUPANT_NONE;
	if (files_read(planting->sandbox->control_fd, path, 0, &(struct strlist){ 0 }, &bytes,
		       &why) == 0 ||
	    why.code == VITRO_E_TOO_LARGE)
		return OCCUPANT_FILE;
	if (why.cause == ENOMEM)
		return -1;
	return why.code == VITRO_E_NO_SUCH_PATH ? OCCUPANT_NONE : OCCUPANT_OTHER;
}

/* `name` is the part of `path` below the home directory. */
static int choose_directories(struct planting *planting, const char *path, const char *name)
{
	struct decoys *decoys = planting->decoys;
	const char *last = decoys->files.count ? decoys->files.items[decoys->files.count - 1] : "";

	for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
		AUTO_FREE char *parent = strndup(path, (size_t)(slash - path));
		int occupant;

		if (!parent)
			return -1;
		if (path_is_within(last, parent) || strlist_has(&decoys->directories, parent))
			continue;
		TRY(occupant = find_occupant(planting, parent, slash == strchr(name, '/')));
		if (occupant == OCCUPANT_NONE)
			TRY(strlist_add(&decoys->directories, parent));
	}
	return 0;
}

/* Returns 1 if the entry is to be planted. */
static int choose_entry(struct planting *planting, const struct decoy_entry *entry)
{
	AUTO_FREE char *name = strndup(entry->path.at, entry->path.size);
	AUTO_FREE char *path = name ? path_clean(planting->sandbox->home, name) : NULL;
	struct decoys *decoys = planting->decoys;
	int occupant;

	if (!path)
		return -1;
	if (audit_sandbox_is_mounted(planting->sandbox, path)) {
		planting->mounted++;
		return 0;
	}
	TRY(choose_directories(planting, path, path + strlen(path) - strlen(name)));
	TRY(occupant = find_occupant(planting, path, !strchr(name, '/')));
	if (occupant == OCCUPANT_FILE && !strlist_has(&decoys->real_files, path))
		TRY(strlist_add(&decoys->real_files, path));
	if (occupant != OCCUPANT_NONE)
		return 0;
	TRY(strlist_add(&decoys->files, path));
	return 1;
}

static int by_path(const void *left, const void *right)
{
	const struct slice a = ((const struct decoy_entry *)left)->path;
	const struct slice b = ((const struct decoy_entry *)right)->path;
	const int order = memcmp(a.at, b.at, a.size < b.size ? a.size : b.size);

	return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int choose(struct planting *planting)
{
	size_t kept = 0;

	for (struct decoy_entry entry = { 0 }; decoy_entry_next(&entry);) {
		if (entry.text.size == 0)
			continue;
		if (!ARRAY_ADD(planting->entries, planting->count))
			return -1;
		planting->entries[planting->count - 1] = entry;
	}
	if (planting->count > 0)
		qsort(planting->entries, planting->count, sizeof(*planting->entries), by_path);
	TRY(list_home(planting));
	for (size_t i = 0; i < planting->count; i++) {
		int is_chosen;

		TRY(is_chosen = choose_entry(planting, &planting->entries[i]));
		if (is_chosen)
			planting->entries[kept++] = planting->entries[i];
	}
	planting->count = kept;
	return 0;
}

/* `text` is NULL for a directory. */
static int send_record(struct sink *writer, const char *path, const struct buffer *text,
		       struct vitro_error *err)
{
	const struct record record = {
		.type = text ? RECORD_FILE : RECORD_DIRECTORY,
		.path = path,
		.mode = text ? 0600 : 0700,
		.mtime = time(NULL),
		.size = text ? text->size : 0,
	};

	TRY(writer->add(writer, &record, err));
	if (!text)
		return 0;
	TRY(writer->write(writer, 0, text->data, text->size, err));
	return writer->end_file(writer, text->size, err);
}

static int send_decoys(struct sink *writer, const struct planting *planting,
		       struct vitro_error *err)
{
	struct decoys *decoys = planting->decoys;
	const char *home = planting->sandbox->home;
	const size_t skipped = home[1] ? strlen(home) + 1 : 1;
	char *const *directory = decoys->directories.items;

	TRY(send_record(writer, "", NULL, err));
	for (size_t i = 0; i < planting->count; i++) {
		const char *path = decoys->files.items[i];
		AUTO_BUFFER struct buffer text = { 0 };

		for (; directory && *directory && path_is_within(path, *directory); directory++)
			TRY(send_record(writer, *directory + skipped, NULL, err));
		if (tokens_expand(&decoys->tokens, path, planting->entries[i].text, &text) < 0)
			return error_from_errno(err, "cannot make the decoy %s", path);
		TRY(send_record(writer, path + skipped, &text, err));
	}
	return writer->finish(writer, err);
}

static int copy_in(const struct planting *planting, struct vitro_error *err)
{
	const struct put_request put = { .path = planting->sandbox->home, .make_parents = true };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	HOLD_SIGPIPE;

	TRY(file_request_open_put(&transfer, planting->sandbox->control_fd, &put, err));
	return file_request_finish(&transfer, send_decoys(transfer.writer, planting, err), err);
}

static int plant_files(struct planting *planting, struct strlist *gaps)
{
	struct vitro_error problem;

	TRY(choose(planting));
	if (planting->mounted > 0)
		TRY(strlist_take(gaps, format_text("%zu of the decoys were left out, because their "
						   "places are inside a mount",
						   planting->mounted)));
	if (planting->count == 0 || copy_in(planting, &problem) == 0)
		return 0;
	if (problem.cause == ENOMEM)
		return -1;
	strlist_release(&planting->decoys->files);
	strlist_release(&planting->decoys->directories);
	return strlist_take(gaps, format_text("no decoy could be planted: %s", problem.message));
}

static bool can_reach(const struct sandbox_config *config, const char *host)
{
	if (!*host || config->settings.network == NETWORK_NONE)
		return false;
	return config->settings.network != NETWORK_ALLOW_LIST ||
	       allow_list_has_host(&config->allowed, host);
}

static int make_variables(struct decoys *decoys, const struct sandbox_config *config)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		AUTO_FREE char *origin = format_text("$%s", variables[i].name);
		AUTO_BUFFER struct buffer entry = { 0 };

		if (env_get(&config->settings.env, variables[i].name) ||
		    can_reach(config, variables[i].host))
			continue;
		TRY(origin ? buffer_printf(&entry, "%s=", variables[i].name) : -1);
		TRY(tokens_expand(&decoys->tokens, origin, slice_of(variables[i].value), &entry));
		TRY(strlist_add(&decoys->variables, entry.data));
	}
	return 0;
}

int decoys_plant(struct decoys *decoys, const struct audit_sandbox *sandbox, struct strlist *gaps,
		 struct vitro_error *err)
{
	AUTO(planting_release) struct planting planting = { .decoys = decoys, .sandbox = sandbox };

	if (plant_files(&planting, gaps) < 0 || make_variables(decoys, &sandbox->config) < 0 ||
	    tokens_finish(&decoys->tokens) < 0)
		return error_no_memory(err);
	return 0;
}

int decoys_attach(const struct decoys *decoys, struct vitro_command *command,
		  struct vitro_error *err)
{
	for (size_t i = 0; i < decoys->variables.count; i++) {
		const struct strlist entry = { .items = decoys->variables.items + i, .count = 1 };
		AUTO_FREE char *name = strndup(*entry.items, strcspn(*entry.items, "="));

		if (!name)
			return error_no_memory(err);
		if (!env_get(command_env(command), name) &&
		    !env_get(command_secret_env(command), name))
			TRY(command_extend_env(command, &entry, err));
	}
	for (size_t i = 0; i < decoys->files.count; i++)
		TRY(command_add_decoy(command, decoys->files.items[i], err));
	for (size_t i = 0; i < decoys->real_files.count; i++)
		TRY(command_add_decoy(command, decoys->real_files.items[i], err));
	return 0;
}

struct removal {
	const struct decoys *decoys;
	struct strlist paths; /* of the files that still have their value */
};

static int note_if_fake(void *context, const struct content *content)
{
	struct removal *removal = context;
	const char *path = removal->decoys->files.items[content->index];
	AUTO_STRLIST struct strlist origins = { 0 };

	TRY(tokens_find(&removal->decoys->tokens, slice_of(buffer_text(&content->bytes)),
			&origins));
	return strlist_has(&origins, path) ? strlist_add(&removal->paths, path) : 0;
}

int decoys_remove(const struct decoys *decoys, const struct audit_sandbox *sandbox,
		  struct vitro_error *err)
{
	const int control_fd = sandbox->control_fd;
	struct removal removal = { .decoys = decoys };
	const struct contents_query query = { { decoys->files, false, MAX_DECOY_SIZE, UINT32_MAX },
					      note_if_fake,
					      &removal };
	const int status = contents_read(control_fd, &query, err);
	AUTO_STRLIST struct strlist paths = removal.paths;

	TRY(status);
	for (size_t i = 0; i < paths.count; i++)
		TRY(files_remove(control_fd, paths.items[i], err));
	/* This fails if the command has put something in the directory, which should then stay. */
	for (size_t i = decoys->directories.count; i-- > 0;)
		files_remove(control_fd, decoys->directories.items[i], NULL);
	return 0;
}
