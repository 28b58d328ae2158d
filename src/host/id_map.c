#include "host/id_map.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/io.h"
#include "host/subprocess.h"

/* Root's sandboxes use the id range just above those that useradd and systemd allocate. */
#define ROOT_RANGE 0x70000000U
#define MAX_FILE_SIZE (64U << 20)

/* The id maps of this process's own user namespace. */
struct own_maps {
	struct buffer users;
	struct buffer groups;
};

static void own_maps_release(struct own_maps *own)
{
	buffer_release(&own->users);
	buffer_release(&own->groups);
}

static int read_map(const char *file, struct buffer *map, struct vitro_error *err)
{
	if (read_file(AT_FDCWD, file, MAX_FILE_SIZE, map) == 0)
		return 0;
	/* A kernel without user namespaces has no map file, and every id is available. */
	if (errno == ENOENT && access("/proc/self/stat", F_OK) == 0)
		return buffer_printf(map, "0 0 %u\n", UINT32_MAX) < 0 ? error_no_memory(err) : 0;
	return error_from_errno(err, "cannot read %s", file);
}

/* Returns the outside id of `first` if `map` covers `count` ids from it, and otherwise -1. */
static int64_t find_mapped(const struct buffer *map, uint64_t first, uint64_t count)
{
	char *at = (char *)buffer_text(map);

	for (;;) {
		uint64_t inside = strtoull(at, &at, 10);
		uint64_t outside = strtoull(at, &at, 10);
		uint64_t size = strtoull(at, &at, 10);

		if (size == 0)
			return -1;
		if (inside <= first && first + count <= inside + size)
			return (int64_t)(outside + first - inside);
	}
}

static int add_range(struct id_map *map, uint32_t inside, uint32_t outside, uint32_t count)
{
	struct id_range *range = count > 0 ? ARRAY_ADD(map->ranges, map->count) : NULL;

	if (range)
		*range = (struct id_range){ inside, outside, count };
	return range || count == 0 ? 0 : -1;
}

/*
 * /etc/subuid and /etc/subgid are both keyed by user. This takes the caller's first usable range.
 */
static int find_subids(const char *file, const struct buffer *map, struct id_range *range,
		       struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct passwd *found = NULL;
	struct passwd entry;
	char space[4096];
	char number[16];

	if (read_file(AT_FDCWD, file, MAX_FILE_SIZE, &text) < 0 && errno != ENOENT &&
	    errno != EACCES)
		return error_from_errno(err, "cannot read %s", file);
	if (text.size == 0)
		return 0;
	getpwuid_r(geteuid(), &entry, space, sizeof(space), &found);
	snprintf(number, sizeof(number), "%u", geteuid());
	for (char *rest = text.data; rest;) {
		char *line = strsep(&rest, "\n");
		const char *name = strsep(&line, ":");
		uint64_t first;
		uint64_t count;

		if (!line ||
		    (strcmp(name, number) != 0 && (!found || strcmp(name, found->pw_name) != 0)))
			continue;
		first = strtoull(line, &line, 10);
		count = *line == ':' ? strtoull(line + 1, NULL, 10) : 0;
		if (count >= SANDBOX_IDS)
			count = SANDBOX_IDS - 1;
		if (first > 0 && first < UINT32_MAX && count > 0 &&
		    find_mapped(map, first, count) > 0) {
			*range = (struct id_range){ 1, (uint32_t)first, (uint32_t)count };
			return 0;
		}
	}
	return 0;
}

/* Maps the caller to `inside_id`, and gives root the subid that `inside_id` would have had. */
static int map_subids(struct id_map *map, uint32_t caller, uint32_t inside_id,
		      struct id_range subids)
{
	if (inside_id > subids.count)
		inside_id = 0;
	TRY(add_range(map, inside_id, caller, 1));
	if (inside_id > 0) {
		TRY(add_range(map, 0, subids.outside + inside_id - 1, 1));
		TRY(add_range(map, 1, subids.outside, inside_id - 1));
	}
	return add_range(map, inside_id + 1, subids.outside + inside_id, subids.count - inside_id);
}

/* A caller with a short PATH would otherwise get a sandbox with one id, and no error. */
static bool find_system_program(const char *usual, char **path)
{
	return program_find(basename(usual), path, NULL) == 0 ||
	       program_find(usual, path, NULL) == 0;
}

static bool find_newidmap_programs(struct id_maps *maps)
{
	/* They are setuid, which no_new_privs would undo. */
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
	    find_system_program("/usr/bin/newuidmap", &maps->users.program) &&
	    find_system_program("/usr/bin/newgidmap", &maps->groups.program))
		return true;
	free(take_pointer(&maps->users.program));
	return false;
}

int id_maps_choose(uid_t uid, gid_t gid, bool as_user, struct id_maps *maps,
		   struct vitro_error *err)
{
	AUTO(own_maps_release) struct own_maps own = { 0 };
	struct id_range subuids = { 0 };
	struct id_range subgids = { 0 };
	int status;

	TRY(read_map("/proc/self/uid_map", &own.users, err));
	maps->privileged = geteuid() == 0 && find_mapped(&own.users, ROOT_RANGE, SANDBOX_IDS) >= 0;
	if (!maps->privileged) {
		TRY(read_map("/proc/self/gid_map", &own.groups, err));
		TRY(find_subids("/etc/subuid", &own.users, &subuids, err));
		TRY(find_subids("/etc/subgid", &own.groups, &subgids, err));
	}
	if (maps->privileged)
		status = add_range(&maps->users, 0, ROOT_RANGE, SANDBOX_IDS) |
			 add_range(&maps->groups, 0, ROOT_RANGE, SANDBOX_IDS);
	else if (geteuid() == 0 && find_mapped(&own.users, 0, 1) == 0)
		return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					   "this user namespace can map no id but the host's root"),
				 err, "run vitro outside it, or as an ordinary user");
	else if (subuids.count > 0 && subgids.count > 0 && find_newidmap_programs(maps))
		status = map_subids(&maps->users, geteuid(), as_user ? uid : 0, subuids) |
			 map_subids(&maps->groups, getegid(), as_user ? gid : 0, subgids);
	else
		status = add_range(&maps->users, uid, geteuid(), 1) |
			 add_range(&maps->groups, gid, getegid(), 1);
	return status < 0 ? error_no_memory(err) : 0;
}
