#include "fs/passwd.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text/slice.h"
#include "fs/path.h"

static struct slice field(struct slice line, int index)
{
	while (index-- > 0)
		slice_split(&line, ':');
	return slice_split(&line, ':');
}

static bool same(struct slice a, struct slice b)
{
	return a.size > 0 && a.size == b.size && memcmp(a.at, b.at, a.size) == 0;
}

static bool parse_id(struct slice slice, uint32_t *id)
{
	uint64_t value = 0;

	if (slice.size == 0 || slice.size > 10)
		return false;
	for (size_t i = 0; i < slice.size; i++) {
		if (slice.at[i] < '0' || slice.at[i] > '9')
			return false;
		value = 10 * value + (uint64_t)(slice.at[i] - '0');
	}
	*id = (uint32_t)value;
	return value < UINT32_MAX;
}

/* Both files have the name first and the id third. `line` is empty for a number with no entry. */
static bool find_entry(const char *file, struct slice key, struct slice *line, uint32_t *id)
{
	bool numeric = parse_id(key, id);

	for (struct slice rest = slice_of(file); rest.size > 0;) {
		uint32_t found;

		*line = slice_split(&rest, '\n');
		if (parse_id(field(*line, 2), &found) &&
		    (numeric ? found == *id : same(field(*line, 0), key))) {
			*id = found;
			return true;
		}
	}
	*line = slice_of("");
	return numeric;
}

static void add_memberships(const char *group, struct slice name, struct account *account)
{
	for (struct slice rest = slice_of(group); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');
		struct slice members = field(line, 3);
		uint32_t gid;

		while (members.size > 0 && account->group_count < ACCOUNT_MAX_GROUPS)
			if (same(slice_split(&members, ','), name) &&
			    parse_id(field(line, 2), &gid))
				account->groups[account->group_count++] = gid;
	}
}

static int unknown(const char *kind, struct slice name, struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_BAD_INPUT, "the image has no %s named '%.*s'", kind,
				   (int)name.size, name.at),
			 err, "give --user a number, such as 1000:1000");
}

int account_find(const char *user, const char *passwd, const char *group, struct account *account,
		 struct vitro_error *err)
{
	struct slice group_name = slice_of(user ? user : "0");
	struct slice name = slice_split(&group_name, ':');
	struct slice line;
	struct slice home;

	account->group_count = 0;
	if (!find_entry(passwd, name, &line, &account->uid)) {
		if (!same(name, slice_of("root")))
			return unknown("user", name, err);
		account->uid = 0;
	}
	if (!parse_id(field(line, 3), &account->gid))
		account->gid = account->uid;
	home = field(line, 5);
	if (home.size > 0 && home.size < sizeof(account->home) && home.at[0] == '/')
		snprintf(account->home, sizeof(account->home), "%.*s", (int)home.size, home.at);
	else if (account->uid == 0)
		snprintf(account->home, sizeof(account->home), "/root");
	else
		snprintf(account->home, sizeof(account->home), "/home/%u", account->uid);

	if (group_name.size == 0) {
		add_memberships(group, field(line, 0), account);
	} else if (!find_entry(group, group_name, &line, &account->gid)) {
		if (!same(group_name, slice_of("root")))
			return unknown("group", group_name, err);
		account->gid = 0;
	}
	return 0;
}

/* The workload may have put a FIFO or a device in the file's place. That counts as empty. */
static int read_database(const int *roots, size_t count, const char *path, struct buffer *out,
			 struct vitro_error *err)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int found = open_in_root(roots[i], path, O_PATH);
		AUTO_CLOSE int fd = -1;
		struct stat st;

		if (found < 0)
			continue;
		if (fstat(found, &st) == 0 && S_ISREG(st.st_mode))
			fd = open_in_root(roots[i], path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
		if (fd >= 0 && read_to_end(fd, ACCOUNT_MAX_FILE, out) < 0 && errno != EAGAIN)
			return error_from_errno(err, "cannot read the sandbox's %s", path);
		break;
	}
	return 0;
}

int account_load(const char *user, const int *roots, size_t count, struct account *account,
		 struct vitro_error *err)
{
	AUTO_BUFFER struct buffer passwd = { 0 };
	AUTO_BUFFER struct buffer group = { 0 };

	TRY(read_database(roots, count, "/etc/passwd", &passwd, err));
	TRY(read_database(roots, count, "/etc/group", &group, err));
	return account_find(user, buffer_text(&passwd), buffer_text(&group), account, err);
}
