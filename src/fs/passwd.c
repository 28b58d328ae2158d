#include "fs/passwd.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/slice.h"
#include "fs/path.h"

/* With no password at all, PAM looks for no entry in /etc/shadow. */
#define USER_ENTRY "user%u:*:%u:%u::/home/%u:/bin/sh"
#define GROUP_ENTRY "group%u:*:%u:"
#define ENTRY_SIZE 96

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

static bool copy_field(struct slice line, int index, char *text, size_t size)
{
	const struct slice value = field(line, index);

	snprintf(text, size, "%.*s", (int)value.size, value.at);
	return value.size > 0 && value.size < size;
}

static void take_texts(struct slice line, struct account *account)
{
	const uid_t uid = account->uid;

	if (!copy_field(line, 0, account->name, sizeof(account->name)))
		snprintf(account->name, sizeof(account->name), uid ? "user%u" : "root", uid);
	if (!copy_field(line, 5, account->home, sizeof(account->home)) || account->home[0] != '/')
		snprintf(account->home, sizeof(account->home), uid ? "/home/%u" : "/root", uid);
	/* Programs run $SHELL, and a system account's only refuses. */
	if (!copy_field(line, 6, account->shell, sizeof(account->shell)) ||
	    ends_with(account->shell, "/nologin") || ends_with(account->shell, "/false"))
		snprintf(account->shell, sizeof(account->shell), "/bin/sh");
}

int account_find(const char *user, const char *passwd, const char *group, struct account *account,
		 struct vitro_error *err)
{
	struct slice group_name = slice_of(user ? user : "0");
	struct slice name = slice_split(&group_name, ':');
	struct slice line;
	char number[16];

	account->group_count = 0;
	if (!find_entry(passwd, name, &line, &account->uid)) {
		if (!same(name, slice_of("root")))
			return unknown("user", name, err);
		account->uid = 0;
	}
	if (!parse_id(field(line, 3), &account->gid))
		account->gid = account->uid;
	take_texts(line, account);
	account->lacks_user = line.size == 0 && account->uid != 0;

	if (group_name.size == 0) {
		add_memberships(group, field(line, 0), account);
	} else if (!find_entry(group, group_name, &line, &account->gid)) {
		if (!same(group_name, slice_of("root")))
			return unknown("group", group_name, err);
		account->gid = 0;
	}
	snprintf(number, sizeof(number), "%u", account->gid);
	find_entry(group, slice_of(number), &line, &account->gid);
	account->lacks_group = line.size == 0 && account->gid != 0;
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

int account_load_over(const char *user, const int *roots, size_t count, const char *base_passwd,
		      const char *base_group, struct account *account, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer passwd = { 0 };
	AUTO_BUFFER struct buffer group = { 0 };

	TRY(read_database(roots, count, "/etc/passwd", &passwd, err));
	TRY(read_database(roots, count, "/etc/group", &group, err));
	return account_find(user, passwd.size ? passwd.data : base_passwd,
			    group.size ? group.data : base_group, account, err);
}

int account_load(const char *user, const int *roots, size_t count, struct account *account,
		 struct vitro_error *err)
{
	return account_load_over(user, roots, count, "", "", account, err);
}

/* A file on another mount may be the host's. */
static void append_entry(int root, const char *path, const char *entry)
{
	AUTO_CLOSE int fd = open_resolved(root, path, O_RDWR | O_APPEND | O_NONBLOCK | O_NOCTTY,
					  RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
	char last = '\n';
	struct stat st;

	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode) &&
	    (st.st_size == 0 || pread(fd, &last, 1, st.st_size - 1) == 1))
		dprintf(fd, "%s%s\n", last == '\n' ? "" : "\n", entry);
}

void account_add(int root, const struct account *account)
{
	const uid_t uid = account->uid;
	char entry[ENTRY_SIZE];

	snprintf(entry, sizeof(entry), USER_ENTRY, uid, uid, account->gid, uid);
	if (account->lacks_user)
		append_entry(root, "/etc/passwd", entry);
	snprintf(entry, sizeof(entry), GROUP_ENTRY, account->gid, account->gid);
	if (account->lacks_group)
		append_entry(root, "/etc/group", entry);
}
