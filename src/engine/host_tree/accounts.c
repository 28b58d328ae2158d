#include "engine/host_tree/accounts.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/strlist.h"
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"

/* The accounts that every sandbox has, whatever the machine calls by these names. */
static const char *const own_names[] = { "root", "sandbox", "nobody", "nogroup" };

struct names {
	struct strlist system;
	struct strlist people;
	int64_t first_person_id;
};

static void names_release(struct names *names)
{
	strlist_release(&names->system);
	strlist_release(&names->people);
}

static int read_database(const char *path, struct buffer *text)
{
	return read_file(AT_FDCWD, path, SIZE_MAX, text) < 0 && !is_inaccessible(errno) ? -1 : 0;
}

/* Cuts the next line into fields. Returns whether it has all of them. */
static bool next_entry(char **rest, char **fields, size_t count)
{
	char *line = strsep(rest, "\n");

	for (size_t i = 0; i < count; i++)
		fields[i] = strsep(&line, ":");
	return fields[count - 1] && !strchr("#+-", fields[0][0]);
}

static bool is_system_entry(const struct names *names, const char *name, const char *id)
{
	const long number = strtol(id, NULL, 10);

	for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
		if (strcmp(name, own_names[i]) == 0)
			return false;
	return number > 0 && number < names->first_person_id;
}

static int add_user(struct host_accounts *accounts, const char *name, const char *uid,
		    const char *gid, const char *home, const char *shell)
{
	TRY(buffer_printf(&accounts->passwd, "%s:x:%s:%s::%s:%s\n", name, uid, gid, home, shell));
	return buffer_printf(&accounts->shadow, "%s:*:::::::\n", name);
}

static int add_group(struct host_accounts *accounts, const char *name, const char *gid,
		     const char *members)
{
	TRY(buffer_printf(&accounts->group, "%s:x:%s:%s\n", name, gid, members));
	return buffer_printf(&accounts->gshadow, "%s:*::%s\n", name, members);
}

/* Some machines give people low ids, but a person has a shell, and a home unlike a service's. */
static bool can_log_in(const char *home, const char *shell)
{
	static const char *const services[] = { "/",	  "/var/*", "/usr/*",	   "/opt/*",
						"/srv/*", "/run/*", "/etc/*",	   "/bin",
						"/sbin",  "/root",  "/nonexistent" };

	return (strstr(home, "/home/") || !MATCHES_ANY(home, services)) &&
	       !ends_with(shell, "/nologin") && !ends_with(shell, "/false");
}

static int add_system_users(struct host_accounts *accounts, struct names *names)
{
	enum { NAME, PASSWORD, UID, GID, COMMENT, HOME, SHELL, COUNT };
	AUTO_BUFFER struct buffer text = { 0 };
	char *entry[COUNT];

	TRY(read_database("/etc/passwd", &text));
	for (char *rest = text.data; rest;) {
		if (!next_entry(&rest, entry, COUNT))
			continue;
		if (!is_system_entry(names, entry[NAME], entry[UID]) ||
		    can_log_in(entry[HOME], entry[SHELL])) {
			TRY(strlist_add(&names->people, entry[NAME]));
			continue;
		}
		TRY(strlist_add(&names->system, entry[NAME]));
		TRY(add_user(accounts, entry[NAME], entry[UID], entry[GID], entry[HOME],
			     entry[SHELL]));
	}
	return 0;
}

static int add_system_groups(struct host_accounts *accounts, const struct names *names)
{
	enum { NAME, PASSWORD, GID, MEMBERS, COUNT };
	AUTO_BUFFER struct buffer text = { 0 };
	char *entry[COUNT];

	TRY(read_database("/etc/group", &text));
	for (char *rest = text.data; rest;) {
		AUTO_BUFFER struct buffer members = { 0 };

		if (!next_entry(&rest, entry, COUNT) ||
		    !is_system_entry(names, entry[NAME], entry[GID]) ||
		    strlist_has(&names->people, entry[NAME]))
			continue;
		for (const char *member; (member = strsep(&entry[MEMBERS], ","));)
			if (strlist_has(&names->system, member))
				TRY(buffer_printf(&members, "%s%s", members.size ? "," : "",
						  member));
		TRY(add_group(accounts, entry[NAME], entry[GID], buffer_text(&members)));
	}
	return 0;
}

int host_accounts_make(struct host_accounts *accounts)
{
	const char *shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
	AUTO(names_release) struct names names = { 0 };
	AUTO_BUFFER struct buffer settings = { 0 };

	TRY(read_database("/etc/login.defs", &settings));
	names.first_person_id = text_number(buffer_text(&settings), "UID_MIN");
	if (names.first_person_id <= 0 || names.first_person_id > FIRST_PERSON_ID)
		names.first_person_id = FIRST_PERSON_ID;
	TRY(add_user(accounts, "root", "0", "0", "/root", shell));
	TRY(add_system_users(accounts, &names));
	TRY(add_user(accounts, "sandbox", "1000", "1000", "/home/sandbox", shell));
	TRY(add_user(accounts, "nobody", "65534", "65534", "/home/nobody", "/bin/sh"));
	TRY(add_group(accounts, "root", "0", ""));
	TRY(add_system_groups(accounts, &names));
	TRY(add_group(accounts, "sandbox", "1000", ""));
	/* Debian and Fedora differ on this group's name. */
	return add_group(accounts, access("/etc/debian_version", F_OK) == 0 ? "nogroup" : "nobody",
			 "65534", "");
}

void host_accounts_release(struct host_accounts *accounts)
{
	buffer_release(&accounts->passwd);
	buffer_release(&accounts->shadow);
	buffer_release(&accounts->group);
	buffer_release(&accounts->gshadow);
}
