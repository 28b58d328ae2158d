#include "sandbox/store/lookup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "fs/lease.h"
#include "fs/walk.h"
#include "host/home.h"
#include "sandbox/spec/spec.h"

#define NAMES_PART "names"

static bool read_name(int names, const char *name, char id[ID_DIGITS + 1])
{
	ssize_t size = readlinkat(names, name, id, ID_DIGITS);

	id[size < 0 ? 0 : size] = '\0';
	return is_id(id);
}

static int open_sandbox(int sandboxes, const char *id)
{
	return openat(sandboxes, id, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int sandbox_store_list(struct strlist *ids, struct vitro_error *err)
{
	AUTO_CLOSE int sandboxes = home_open(SANDBOXES_PART, err);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(sandboxes);
	found = walk_start(&walk, sandboxes, ".");
	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		walk_skip(&walk);
		if (is_id(entry.name) && S_ISDIR(entry.st.st_mode))
			found = strlist_add(ids, entry.name);
	}
	return found < 0 ? error_from_errno(err, "cannot list the sandboxes") : 0;
}

static int find_by_prefix(const char *prefix, char id[ID_DIGITS + 1], struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	size_t matches = 0;

	id[0] = '\0';
	if (strlen(prefix) < ID_PREFIX_DIGITS)
		return 0;
	TRY(sandbox_store_list(&ids, err));
	for (size_t i = 0; i < ids.count; i++)
		if (strncmp(ids.items[i], prefix, strlen(prefix)) == 0 && matches++ == 0)
			memcpy(id, ids.items[i], ID_DIGITS + 1);
	if (matches > 1)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "the ids of %zu sandboxes start with %s", matches,
					   prefix),
				 err, "give more digits, or the name");
	return 0;
}

int sandbox_store_find(const char *reference, char id[ID_DIGITS + 1], struct vitro_error *err)
{
	AUTO_CLOSE int sandboxes = home_open(SANDBOXES_PART, err);
	AUTO_CLOSE int names = sandboxes < 0 ? sandboxes : home_open(NAMES_PART, err);
	int dir = -1;

	TRY(names);
	if (is_id(reference))
		memcpy(id, reference, ID_DIGITS + 1);
	else if (check_name(reference, NULL) < 0 || !read_name(names, reference, id) ||
		 faccessat(sandboxes, id, F_OK, 0) < 0)
		TRY(find_by_prefix(reference, id, err));
	errno = ENOENT;
	if (id[0] && (dir = open_sandbox(sandboxes, id)) >= 0)
		return dir;
	if (errno != ENOENT)
		return error_from_errno(err, "cannot open the sandbox %s", reference);
	return with_hint(
		error_set(err, VITRO_E_NO_SUCH_SANDBOX, "there is no sandbox '%s'", reference), err,
		"`vitro ls` lists them; give a name, or at least %d digits of an id",
		ID_PREFIX_DIGITS);
}

char *sandbox_store_name_of(const char *id)
{
	AUTO_CLOSE int names = home_open(NAMES_PART, NULL);
	AUTO_WALK struct walk walk = { 0 };
	char found[ID_DIGITS + 1];
	struct walk_entry entry;

	if (names < 0 || walk_start(&walk, names, ".") < 0)
		return NULL;
	while (walk_next(&walk, &entry) > 0)
		if (read_name(entry.dir, entry.name, found) && strcmp(found, id) == 0)
			return strdup(entry.name);
	return NULL;
}

/* The lock lasts as long as the descriptor. */
static int lock_names(struct vitro_error *err)
{
	AUTO_CLOSE int names = home_open(NAMES_PART, err);

	TRY(names);
	if (TEMP_FAILURE_RETRY(flock(names, LOCK_EX)) < 0)
		return error_from_errno(err, "cannot lock the list of names");
	return take_fd(&names);
}

/*
 * Check the two locations in the order in which the directory moves, so that it cannot be missed in
 * both.
 */
static bool is_alive(const char *id, int scratch, int sandboxes)
{
	char path[ID_DIGITS + sizeof("/" LEASE_FILE)];
	AUTO_CLOSE int lease = -1;

	snprintf(path, sizeof(path), "%s/" LEASE_FILE, id);
	lease = openat(scratch, path, O_RDWR | O_CLOEXEC);
	if (lease < 0 ? errno != ENOENT : lease_is_taken(lease, LEASE_RUNNING))
		return true;
	return faccessat(sandboxes, id, F_OK, 0) == 0 || errno != ENOENT;
}

int sandbox_store_claim_name(const char *name, const struct scratch *state, struct vitro_error *err)
{
	AUTO_CLOSE int sandboxes = home_open(SANDBOXES_PART, err);
	AUTO_CLOSE int names = sandboxes < 0 ? sandboxes : lock_names(err);
	char holder[ID_DIGITS + 1];

	TRY(names);
	if (read_name(names, name, holder) && is_alive(holder, state->parent, sandboxes))
		return with_hint(error_set(err, VITRO_E_NAME_TAKEN,
					   "the name '%s' is taken, by %.12s", name, holder),
				 err, "choose another, or run: vitro rm %s", name);
	unlinkat(names, name, 0);
	if (symlinkat(state->id, names, name) < 0)
		return error_from_errno(err, "cannot take the name '%s'", name);
	return 0;
}

void sandbox_store_drop_name(const char *name, const char *id)
{
	AUTO_CLOSE int names = lock_names(NULL);
	char holder[ID_DIGITS + 1];

	if (names >= 0 && read_name(names, name, holder) && strcmp(holder, id) == 0)
		unlinkat(names, name, 0);
}

void sandbox_store_drop_dead_names(void)
{
	AUTO_CLOSE int sandboxes = home_open(SANDBOXES_PART, NULL);
	AUTO_CLOSE int scratch = home_open(SCRATCH_PART, NULL);
	AUTO_CLOSE int names = lock_names(NULL);
	AUTO_WALK struct walk walk = { 0 };
	char holder[ID_DIGITS + 1];
	struct walk_entry entry;

	if (sandboxes < 0 || scratch < 0 || names < 0 || walk_start(&walk, names, ".") < 0)
		return;
	while (walk_next(&walk, &entry) > 0)
		if (read_name(entry.dir, entry.name, holder) &&
		    !is_alive(holder, scratch, sandboxes))
			unlinkat(entry.dir, entry.name, 0);
}

int sandbox_store_add(const struct scratch *state, struct vitro_error *err)
{
	AUTO_CLOSE int sandboxes = home_open(SANDBOXES_PART, err);

	TRY(sandboxes);
	/* Without the sync, a crash could leave it where the next sweep deletes it. */
	if (renameat(state->parent, state->id, sandboxes, state->id) < 0 || fsync(sandboxes) < 0)
		return error_from_errno(err, "cannot store the sandbox");
	return 0;
}

int sandbox_store_discard(const char *id, struct vitro_error *err)
{
	AUTO_CLOSE int sandboxes = home_open(SANDBOXES_PART, err);

	TRY(sandboxes);
	return scratch_discard(sandboxes, id, err);
}
