#include "fs/passwd.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/path.h"

struct span {
	const char *text;
	size_t size;
};

/* Splits off what comes before `separator`. */
static struct span next_part(struct span *rest, char separator)
{
	const char *end = memchr(rest->text, separator, rest->size);
	struct span part = { rest->text, end ? (size_t)(end - rest->text) : rest->size };

	rest->text += part.size + (end != NULL);
	rest->size -= part.size + (end != NULL);
	return part;
}

static struct span field(struct span line, int index)
{
	while (index-- > 0)
		next_part(&line, ':');
	return next_part(&line, ':');
}

static struct span whole(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static bool same(struct span a, struct span b)
{
	return a.size > 0 && a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

static bool parse_id(struct span span, uint32_t *id)
{
	uint64_t value = 0;

	if (span.size == 0 || span.size > 10)
		return false;
	for (size_t i = 0; i < span.size; i++) {
		if (span.text[i] < '0' || span.text[i] > '9')
			return false;
		value = 10 * value + (uint64_t)(span.text[i] - '0');
	}
	*id = (uint32_t)value;
	return value < UINT32_MAX;
}

/* Both files have the name first and the id third. `line` is empty for a number with no entry. */
static bool find_entry(const char *file, struct span key, struct span *line, uint32_t *id)
{
	bool numeric = parse_id(key, id);

	for (struct span rest = whole(file); rest.size > 0;) {
		uint32_t found;

		*line = next_part(&rest, '\n');
		if (parse_id(field(*line, 2), &found) &&
		    (numeric ? found == *id : same(field(*line, 0), key))) {
			*id = found;
			return true;
		}
	}
	*line = whole("");
	return numeric;
}

static void add_memberships(const char *group, struct span name, struct account *account)
{
	for (struct span rest = whole(group); rest.size > 0;) {
		struct span line = next_part(&rest, '\n');
		struct span members = field(line, 3);
		uint32_t gid;

		while (members.size > 0 && account->group_count < ACCOUNT_MAX_GROUPS)
			if (same(next_part(&members, ','), name) && parse_id(field(line, 2), &gid))
				account->groups[account->group_count++] = gid;
	}
}

static int unknown(const char *kind, struct span name, struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_BAD_INPUT, "the image has no %s named '%.*s'", kind,
				   (int)name.size, name.text),
			 err, "give --user a number, such as 1000:1000");
}

int account_find(const char *user, const char *passwd, const char *group, struct account *account,
		 struct vitro_error *err)
{
	struct span group_name = whole(user ? user : "0");
	struct span name = next_part(&group_name, ':');
	struct span line;
	struct span home;

	account->group_count = 0;
	if (!find_entry(passwd, name, &line, &account->uid)) {
		if (!same(name, whole("root")))
			return unknown("user", name, err);
		account->uid = 0;
	}
	if (!parse_id(field(line, 3), &account->gid))
		account->gid = account->uid;
	home = field(line, 5);
	if (home.size > 0 && home.size < sizeof(account->home) && home.text[0] == '/')
		snprintf(account->home, sizeof(account->home), "%.*s", (int)home.size, home.text);
	else if (account->uid == 0)
		snprintf(account->home, sizeof(account->home), "/root");
	else
		snprintf(account->home, sizeof(account->home), "/home/%u", account->uid);

	if (group_name.size == 0) {
		add_memberships(group, field(line, 0), account);
	} else if (!find_entry(group, group_name, &line, &account->gid)) {
		if (!same(group_name, whole("root")))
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
