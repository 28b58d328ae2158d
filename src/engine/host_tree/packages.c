#include "engine/host_tree/packages.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "fs/path.h"
#include "host/subprocess.h"
#include "image/oci/digest.h"
#include "image/store/store.h"

#define MD5_DIGITS 32
#define RPM_TIMEOUT_MS 60000
#define RPM_MAX_OUTPUT (1U << 30)

static int put(json_t *object, struct slice key, struct slice value)
{
	AUTO_FREE char *name = strndup(key.at, key.size);

	return name ? json_object_set_new_nocheck(object, name,
						  json_stringn_nocheck(value.at, value.size))
		    : -1;
}

static int add_digest(struct packages *packages, struct slice path, struct slice digest)
{
	if (!slice_starts(path, "/etc/") ||
	    (digest.size != MD5_DIGITS && digest.size != DIGEST_DIGITS))
		return 0;
	return put(packages->digests, path, digest);
}

static int add_path(struct packages *packages, struct slice path)
{
	if (!slice_starts(path, "/etc/") && !slice_starts(path, "/var/"))
		return 0;
	return strlist_take(&packages->paths, strndup(path.at, path.size));
}

int packages_add_dpkg_list(struct packages *packages, struct slice list)
{
	while (list.size > 0)
		TRY(add_path(packages, slice_split(&list, '\n')));
	return 0;
}

/* Each line of the field Conffiles is " PATH DIGEST", and may end with flags. */
static int read_dpkg_status(struct packages *packages)
{
	bool in_conffiles = false;

	TRY(read_public_file(AT_FDCWD, DPKG_STATUS, &packages->dpkg_status));
	for (struct slice rest = slice_of_buffer(&packages->dpkg_status); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');

		if (in_conffiles && slice_skip(&line, " ")) {
			const struct slice path = slice_split(&line, ' ');

			TRY(add_digest(packages, path, slice_split(&line, ' ')));
			continue;
		}
		in_conffiles = slice_is(line, "Conffiles:");
		if (slice_skip(&line, "Package: "))
			TRY(put(packages->names, line, slice_of("")));
	}
	return 0;
}

/*
 * These list the files that are not conffiles, as "DIGEST  PATH". Together they are many megabytes,
 * but each is sorted, so etc/ is near its start.
 */
static int read_dpkg_md5sums(struct packages *packages)
{
	AUTO_CLOSE int info = open(DPKG_INFO, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_STRLIST struct strlist names = { 0 };

	if (info < 0 || directory_entries(info, ".", &names) < 0)
		return is_inaccessible(errno) ? 0 : -1;
	for (size_t i = 0; i < names.count; i++) {
		char text[4096];

		if (!ends_with(names.items[i], ".md5sums") ||
		    read_text(info, names.items[i], text, sizeof(text)) < MD5_DIGITS)
			continue;
		for (char *at = text + MD5_DIGITS; (at = strstr(at, "  etc/")); at++) {
			at[1] = '/';
			TRY(add_digest(packages, (struct slice){ at + 1, strcspn(at + 1, "\n") },
				       (struct slice){ at - MD5_DIGITS, MD5_DIGITS }));
		}
	}
	return 0;
}

/* Returns whether one of the package's files has this digest. */
static int has_shipped(const char *package, const char *digest)
{
	AUTO_FREE char *plain = format_text(DPKG_INFO "/%s.md5sums", package);
	AUTO_FREE char *with_arch = format_text(DPKG_INFO "/%s:*.md5sums", package);
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO(globfree) glob_t found = { 0 };

	if (!plain || !with_arch)
		return -1;
	TRY(read_public_file(AT_FDCWD, plain, &text));
	if (text.size == 0 && glob(with_arch, 0, NULL, &found) == 0)
		TRY(read_public_file(AT_FDCWD, found.gl_pathv[0], &text));
	return strstr(buffer_text(&text), digest) != NULL;
}

/*
 * ucf also installs files that a script has filled in with passwords, so only the copies of a
 * packaged template count. The registry has "PACKAGE PATH", and the hash file "DIGEST PATH".
 */
static int read_ucf(struct packages *packages)
{
	AUTO_BUFFER struct buffer registry = { 0 }, hashes = { 0 };
	json_auto_t *owners = json_object();

	TRY(read_public_file(AT_FDCWD, "/var/lib/ucf/registry", &registry));
	TRY(read_public_file(AT_FDCWD, "/var/lib/ucf/hashfile", &hashes));
	for (struct slice rest = slice_of_buffer(&registry); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');
		const struct slice package = slice_trim(slice_split(&line, ' '));

		TRY(put(owners, slice_trim(line), package));
	}
	for (char *rest = hashes.data; rest;) {
		char *line = strsep(&rest, "\n");
		const char *digest = strsep(&line, " ");
		const char *path = line ? line + strspn(line, " ") : "";
		const char *package = json_string_value(json_object_get(owners, path));
		int is_template;

		TRY(is_template = package ? has_shipped(package, digest) : 0);
		if (is_template)
			TRY(add_digest(packages, slice_of(path), slice_of(digest)));
	}
	return 0;
}

/* Only rpm knows the formats of its database. If it lists nothing, the machine has none. */
static int read_rpm(struct packages *packages)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = WORDS("/usr/bin/rpm", "--query", "--all", "--nodigest", "--nosignature",
			      "--queryformat", "%{NAME}\n[%{FILEDIGESTS} %{FILENAMES}\n]"),
		.output_limit = RPM_MAX_OUTPUT,
		.timeout_ms = RPM_TIMEOUT_MS,
	};
	struct vitro_error failure;

	/* A caller that ignores SIGCHLD loses the status, but not the output. */
	if (access(call.argv[0], X_OK) == 0 && subprocess_run(&call, &failure) < 0 &&
	    call.output.size == 0) {
		errno = failure.cause ? failure.cause : EIO;
		return -1;
	}
	for (struct slice rest = slice_of_buffer(&call.output); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');
		const struct slice first = slice_split(&line, ' ');

		TRY(add_path(packages, line));
		TRY(line.size > 0 ? add_digest(packages, line, first)
				  : put(packages->names, first, line));
	}
	return 0;
}

int packages_load(struct packages *packages)
{
	if (!(packages->names = json_object()) || !(packages->digests = json_object()))
		return -1;
	TRY(read_dpkg_status(packages));
	if (json_object_size(packages->names) == 0)
		return read_rpm(packages);
	TRY(read_dpkg_md5sums(packages));
	return read_ucf(packages);
}

void packages_release(struct packages *packages)
{
	json_decref(packages->names);
	json_decref(packages->digests);
	strlist_release(&packages->paths);
	buffer_release(&packages->dpkg_status);
}

/*
 * Cuts `content` to its part that has the digest: all of it, or with `by_line` its first lines.
 * Returns 0 if there is none, or if libcrypto is missing or forbids MD5.
 */
static int cut_to_digest(struct buffer *content, const char *expected, bool by_line)
{
	AUTO_HASHER struct hasher *hasher = NULL;
	struct slice rest = slice_of_buffer(content);
	struct vitro_error failure;
	struct digest digest;

	if (hasher_new_of(strlen(expected) == MD5_DIGITS ? "MD5" : "SHA256", &hasher, &failure) < 0)
		return failure.cause == ENOMEM ? -1 : 0;
	do {
		const char *start = rest.at;

		if (!by_line || !slice_skip_past(&rest, "\n"))
			rest = (struct slice){ slice_end(rest), 0 };
		hasher_add(hasher, start, (size_t)(rest.at - start));
		errno = ENOMEM;
		if (hasher_finish(hasher, &digest, &failure) < 0)
			return -1;
		if (strcmp(digest.hex, expected) == 0) {
			buffer_resize(content, content->size - rest.size);
			return 1;
		}
	} while (rest.size > 0);
	return 0;
}

int packages_read_shipped(const struct packages *packages, const char *path, struct buffer *content)
{
	/* What package managers and editors call the unedited copy of a file. */
	static const char *const suffixes[] = { "",	 ".dpkg-dist", ".ucf-dist", ".rpmnew",
						".orig", ".bak",       "~" };
	const char *digest = json_string_value(json_object_get(packages->digests, path));

	for (size_t i = 0; digest && i < ARRAY_SIZE(suffixes); i++) {
		char copy[PATH_MAX];
		int found;

		snprintf(copy, sizeof(copy), "%s%s", path, suffixes[i]);
		TRY(found = read_public_file(AT_FDCWD, copy, content));
		if (found && ((found = cut_to_digest(content, digest, false)) != 0 ||
			      (found = cut_to_digest(content, digest, true)) != 0))
			return found;
	}
	return 0;
}
