#include "engine/host_tree/contents.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "base/text/glob.h"
#include "data/engine/host_tree/directories.list.h"
#include "engine/host_tree/accounts.h"
#include "engine/host_tree/etc.h"
#include "fs/passwd.h"
#include "fs/path.h"

struct collector {
	struct host_files *files;
	struct host_accounts accounts;
	struct packages packages;
};

static void collector_release(struct collector *collector)
{
	host_accounts_release(&collector->accounts);
	packages_release(&collector->packages);
}

static int add_usual_directories(struct host_files *files)
{
	static const struct {
		const char *path;
		mode_t mode;
		const char *target;
	} usual[] = { DATA_DIRECTORIES };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		TRY(host_files_make(files, usual[i].path,
				    usual[i].mode | (usual[i].target[0] ? S_IFLNK : S_IFDIR),
				    usual[i].target));
	return 0;
}

static int add_program_directories(struct host_files *files, struct strlist *mounts)
{
	static const char *const paths[] = {
		"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char target[PATH_MAX] = "";

		if (readlink(paths[i], target, sizeof(target) - 1) > 0) {
			TRY(host_files_make(files, paths[i], S_IFLNK | 0777, target));
		} else if (errno == EINVAL) {
			TRY(host_files_make(files, paths[i], S_IFDIR | 0755, NULL));
			TRY(strlist_add(mounts, paths[i]));
		}
	}
	return 0;
}

static int add_accounts(struct host_files *files, struct host_accounts *accounts)
{
	const struct stat home = { .st_mode = S_IFDIR | 0755,
				   .st_uid = FIRST_PERSON_ID,
				   .st_gid = FIRST_PERSON_ID };

	TRY(host_accounts_make(accounts));
	TRY(host_files_add(files, "/home/sandbox", &home, slice_of(NULL)));
	TRY(host_files_make(files, "/etc/passwd", S_IFREG | 0644, accounts->passwd.data));
	TRY(host_files_make(files, "/etc/group", S_IFREG | 0644, accounts->group.data));
	TRY(host_files_make(files, "/etc/shadow", S_IFREG | 0600, accounts->shadow.data));
	return host_files_make(files, "/etc/gshadow", S_IFREG | 0600, accounts->gshadow.data);
}

/* Returns whether the image has this user and group, which may be names or numbers. */
static bool find_owner(const struct collector *collector, const char *owner, struct account *found)
{
	struct vitro_error ignored;

	return account_find(owner, collector->accounts.passwd.data, collector->accounts.group.data,
			    found, &ignored) == 0 &&
	       found->uid < FIRST_PERSON_ID && found->gid < FIRST_PERSON_ID;
}

/* Programs take systemd's directories as a sign that it is running. */
static int add_empty_directory(struct collector *collector, const char *path, mode_t mode,
			       const char *owner)
{
	static const char *const unwanted[] = { "/run/systemd*", "*/log/journal*", "/run/secrets*",
						"*%*" };
	struct account account;

	if (MATCHES_ANY(path, unwanted) || !find_owner(collector, owner, &account))
		return 0;
	return host_files_add(collector->files, path,
			      &(struct stat){ .st_mode = S_IFDIR | S_IRWXU | (mode & 07777),
					      .st_uid = account.uid,
					      .st_gid = account.gid },
			      slice_of(NULL));
}

/* A line is "TYPE PATH MODE USER GROUP", in which "-" is the default. See tmpfiles.d(5). */
static int add_declared_directory(struct collector *collector, const char *line)
{
	static const char *const allowed[] = { "/var/*", "/run/*" };
	char type[4], path[256], mode[8] = "-", user[33] = "-", group[33] = "-", owner[72];
	AUTO_FREE char *clean = NULL;
	struct slice rest;

	if (sscanf(line, "%3s %255s %7s %32s %32s", type, path, mode, user, group) < 2 ||
	    !strchr("dDvqQ", type[0]) || strchr(type, '!'))
		return 0;
	rest = slice_of(path);
	if (!(clean = slice_skip(&rest, "/var/run/") ? path_clean("/run", rest.at)
						     : path_clean("/", path)))
		return -1;
	if (!MATCHES_ANY(clean, allowed))
		return 0;
	snprintf(owner, sizeof(owner), "%s:%s", user[0] == '-' ? "0" : user + (user[0] == ':'),
		 group[0] == '-' ? "0" : group + (group[0] == ':'));
	return add_empty_directory(
		collector, clean,
		mode[0] == '-' ? 0755 : (mode_t)strtoul(mode + strspn(mode, "~:"), NULL, 8), owner);
}

static int add_declared_directories(struct collector *collector)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO(globfree) glob_t found = { 0 };

	if (glob("/usr/lib/tmpfiles.d/*.conf", 0, NULL, &found) == GLOB_NOSPACE)
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		TRY(read_public_file(AT_FDCWD, found.gl_pathv[i], &text));
		for (char *rest = text.size > 0 ? text.data : NULL; rest;)
			TRY(add_declared_directory(collector, strsep(&rest, "\n")));
	}
	return 0;
}

/* Adds an empty directory with the mode and owner that it has here. Root replaces a person. */
static int mirror_directory(struct collector *collector, const char *path)
{
	struct account account;
	char owner[32];
	struct stat st;

	if (host_files_find(collector->files, path) || stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		return 0;
	snprintf(owner, sizeof(owner), "%u:%u", st.st_uid, st.st_gid);
	return add_empty_directory(collector, path, st.st_mode,
				   find_owner(collector, owner, &account) ? owner : "0:0");
}

/* Programs expect their empty directories too, such as /etc/ssl/private and /var/www/html. */
static int add_packaged_directories(struct collector *collector)
{
	for (size_t i = 0; i < collector->packages.paths.count; i++) {
		AUTO_FREE char *path = path_clean("/", collector->packages.paths.items[i]);
		struct stat st;

		if (!path)
			return -1;
		if (lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
			TRY(mirror_directory(collector, path));
	}
	return 0;
}

/*
 * A package's scripts create directories such as /var/log/nginx without declaring them. Only those
 * that are named after a package or an account are added, so the names reveal nothing new.
 */
static int add_named_directories(struct collector *collector)
{
	AUTO(globfree) glob_t found = { 0 };

	if (glob("/var/{cache,lib,log,spool}/[a-z]*", GLOB_BRACE, NULL, &found) == GLOB_NOSPACE)
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		struct account account;

		if (json_object_get(collector->packages.names, path_last_name(path)) ||
		    find_owner(collector, path_last_name(path), &account))
			TRY(mirror_directory(collector, path));
	}
	return 0;
}

/* The packages' scripts are beside these lists, but may hold secrets. */
static int add_dpkg_lists(struct host_files *files, struct packages *packages)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO(globfree) glob_t found = { 0 };

	if (glob(DPKG_INFO "/*.list", 0, NULL, &found) == GLOB_NOSPACE)
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int is_public;

		TRY(is_public = read_public_file(AT_FDCWD, found.gl_pathv[i], &text));
		TRY(packages_add_dpkg_list(packages, slice_of_buffer(&text)));
		if (is_public)
			TRY(host_files_make(files, found.gl_pathv[i], S_IFREG | 0644, text.data));
	}
	return 0;
}

static bool names_only_system_paths(struct slice rest)
{
	while (rest.size > 0) {
		struct slice line = slice_split(&rest, '\n');

		if (slice_skip(&line, "/") && !slice_starts(line, "usr/") &&
		    !slice_starts(line, "etc/") && !slice_starts(line, "bin/") &&
		    !slice_starts(line, "sbin/") && !slice_starts(line, "lib"))
			return false;
	}
	return true;
}

/* A record that names a path elsewhere, as in a home directory, would reveal it. */
static int add_dpkg_records(struct host_files *files)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO(globfree) glob_t found = { 0 };

	if (glob("/var/lib/dpkg/{alternatives/*,diversions,arch}", GLOB_BRACE, NULL, &found) ==
	    GLOB_NOSPACE)
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		TRY(read_public_file(AT_FDCWD, found.gl_pathv[i], &text));
		if (text.size > 0 && names_only_system_paths(slice_of_buffer(&text)))
			TRY(host_files_make(files, found.gl_pathv[i], S_IFREG | 0644, text.data));
	}
	return 0;
}

static int add_dpkg_database(struct host_files *files, struct packages *packages)
{
	const struct buffer *status = &packages->dpkg_status;
	static const char *const directories[] = {
		"/var/lib/dpkg/alternatives", "/var/lib/dpkg/updates", "/var/lib/apt/lists/partial",
		"/var/cache/apt/archives/partial", "/etc/apt/sources.list.d"
	};

	if (status->size == 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		TRY(host_files_make(files, directories[i], S_IFDIR | 0755, NULL));
	TRY(host_files_make(files, DPKG_INFO "/format", S_IFREG | 0644, "1\n"));
	TRY(add_dpkg_lists(files, packages));
	TRY(add_dpkg_records(files));
	return host_files_make(files, DPKG_STATUS, S_IFREG | 0644, status->data);
}

int host_contents_collect(struct host_files *files, struct strlist *mounts, struct vitro_error *err)
{
	AUTO(collector_release) struct collector collector = { .files = files };

	if (packages_load(&collector.packages) < 0)
		return error_from_errno(err, "cannot read this machine's package database");
	if (add_usual_directories(files) < 0 || add_program_directories(files, mounts) < 0 ||
	    add_accounts(files, &collector.accounts) < 0 ||
	    add_declared_directories(&collector) < 0 || add_named_directories(&collector) < 0 ||
	    add_dpkg_database(files, &collector.packages) < 0 ||
	    add_packaged_directories(&collector) < 0 || etc_add(files, &collector.packages) < 0)
		return error_from_errno(err, "cannot read this machine's system directories");
	host_files_sort(files);
	return 0;
}
