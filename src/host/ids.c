#include "host/ids.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/io.h"
#include "host/program.h"

/* Root's sandboxes: the block just above those that useradd and systemd give out. */
#define ROOT_RANGE 0x70000000U

/* The id outside of `first`, if this process's own namespace has all `count` ids from it. */
static int64_t find_mapped(const char *map_file, uint64_t first, uint64_t count)
{
	char text[4096];
	char *at = text;

	/* A kernel without user namespaces has no map, and all ids. */
	if (read_text(AT_FDCWD, map_file, text, sizeof(text)) < 0)
		return (int64_t)first;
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

/* Both files go by user. Of the caller's ranges, this takes the first that is usable. */
static bool find_subids(const char *file, const char *map_file, struct id_range *range)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct passwd *found = NULL;
	struct passwd entry;
	char space[4096];
	char number[16];

	if (read_file(AT_FDCWD, file, 64U << 20, &text) < 0 || text.size == 0)
		return false;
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
		    find_mapped(map_file, first, count) > 0) {
			*range = (struct id_range){ 1, (uint32_t)first, (uint32_t)count };
			return true;
		}
	}
	return false;
}

/* The caller is `place` inside, and root has the subid which that one would have had. */
static int map_subids(struct id_map *map, uint32_t caller, uint32_t place, struct id_range subids)
{
	if (place > subids.count)
		place = 0;
	TRY(add_range(map, place, caller, 1));
	if (place > 0) {
		TRY(add_range(map, 0, subids.outside + place - 1, 1));
		TRY(add_range(map, 1, subids.outside, place - 1));
	}
	return add_range(map, place + 1, subids.outside + place, subids.count - place);
}

static bool find_mappers(struct id_maps *maps)
{
	/* They are setuid, which no_new_privs would undo. */
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
	    program_find("newuidmap", &maps->users.program, NULL) == 0 &&
	    program_find("newgidmap", &maps->groups.program, NULL) == 0)
		return true;
	free(take_pointer(&maps->users.program));
	return false;
}

int ids_choose(uid_t uid, gid_t gid, bool as_user, struct id_maps *maps, struct vitro_error *err)
{
	struct id_range subuids;
	struct id_range subgids;
	int status;

	maps->privileged =
		geteuid() == 0 && find_mapped("/proc/self/uid_map", ROOT_RANGE, SANDBOX_IDS) >= 0;
	if (maps->privileged)
		status = add_range(&maps->users, 0, ROOT_RANGE, SANDBOX_IDS) |
			 add_range(&maps->groups, 0, ROOT_RANGE, SANDBOX_IDS);
	else if (geteuid() == 0 && find_mapped("/proc/self/uid_map", 0, 1) == 0)
		return with_hint(
			error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				  "this user namespace has no id to give but the machine's root"),
			err, "run vitro outside it, or as an ordinary user");
	else if (find_subids("/etc/subuid", "/proc/self/uid_map", &subuids) &&
		 find_subids("/etc/subgid", "/proc/self/gid_map", &subgids) && find_mappers(maps))
		status = map_subids(&maps->users, geteuid(), as_user ? uid : 0, subuids) |
			 map_subids(&maps->groups, getegid(), as_user ? gid : 0, subgids);
	else
		status = add_range(&maps->users, uid, geteuid(), 1) |
			 add_range(&maps->groups, gid, getegid(), 1);
	return status < 0 ? error_no_memory(err) : 0;
}
