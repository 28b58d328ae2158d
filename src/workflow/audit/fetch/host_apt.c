#include "workflow/audit/fetch/host_apt.h"

#include <fcntl.h>
#include <glob.h>

#include "base/io.h"
#include "base/text/slice.h"
#include "net/endpoint.h"
#include "workflow/audit/fetch/ecosystems.h"

#define MAX_FILE_SIZE (4U << 20)
/* data/audit/fetch/apt_fetch.sh reads the sources from here if the directory exists. */
#define LENT_PREFIX SOURCE_DIR "/host"

#define SOURCES "/etc/apt/{sources.list,sources.list.d/*.{list,sources}}"
#define KEYS_AND_LOGINS                                                             \
	"{/etc/apt/{auth.conf,trusted.gpg,{auth.conf.d,trusted.gpg.d,keyrings}/*}," \
	"/usr/share/keyrings/*}"

static int find_files(const char *pattern, glob_t *files)
{
	return glob(pattern, GLOB_BRACE, NULL, files) == GLOB_NOSPACE ? -1 : 0;
}

/* Leaves `text` empty if the user cannot read the file. */
static int read_if_possible(const char *path, struct buffer *text)
{
	if (read_file(AT_FDCWD, path, MAX_FILE_SIZE, text) == 0)
		return 0;
	text->size = 0;
	return errno == ENOMEM ? -1 : 0;
}

static int add_hosts(struct slice text, struct strlist *hosts)
{
	while (text.size > 0) {
		struct slice line = slice_before(slice_split(&text, '\n'), "#");
		struct url url;

		while (slice_skip_past(&line, "http"))
			if (url_parse(line.at - strlen("http"), &url) &&
			    !strlist_has(hosts, endpoint_format(&url.endpoint).text))
				TRY(strlist_add(hosts, endpoint_format(&url.endpoint).text));
	}
	return 0;
}

int host_apt_list_hosts(struct strlist *hosts)
{
	AUTO(globfree) glob_t files = { 0 };

	TRY(find_files(SOURCES, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_BUFFER struct buffer text = { 0 };

		TRY(read_if_possible(files.gl_pathv[i], &text));
		TRY(add_hosts((struct slice){ text.data, text.size }, hosts));
	}
	return 0;
}

static bool is_same_release(const char *ours, const char *theirs)
{
	struct slice a = slice_of(ours), b = slice_of(theirs);

	if (!slice_skip_past(&a, "VERSION_CODENAME=") || !slice_skip_past(&b, "VERSION_CODENAME="))
		return false;
	a = slice_before(a, "\n");
	b = slice_before(b, "\n");
	return a.size == b.size && memcmp(a.at, b.at, a.size) == 0;
}

/* Returns how many files there were. */
static int copy_files(const struct vitro_sandbox *sandbox, const char *pattern, const char *prefix,
		      struct vitro_error *err)
{
	AUTO(globfree) glob_t files = { 0 };
	int copied = 0;

	if (find_files(pattern, &files) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_FREE char *path = format_text("%s%s", prefix, files.gl_pathv[i]);
		AUTO_BUFFER struct buffer bytes = { 0 };

		if (!path || read_if_possible(files.gl_pathv[i], &bytes) < 0)
			return error_no_memory(err);
		if (bytes.size > 0)
			TRY(vitro_sandbox_write_file(sandbox, path, bytes.data, bytes.size, err));
		copied += bytes.size > 0;
	}
	return copied;
}

int host_apt_copy_in(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer ours = { 0 };
	AUTO_FREE char *theirs = NULL;

	if (read_if_possible("/etc/os-release", &ours) < 0)
		return error_no_memory(err);
	if (vitro_sandbox_read_file(sandbox, "/etc/os-release", MAX_FILE_SIZE, &theirs, NULL,
				    NULL) < 0 ||
	    !is_same_release(buffer_text(&ours), theirs))
		return 0;
	TRY(copy_files(sandbox, KEYS_AND_LOGINS, "", err));
	return copy_files(sandbox, SOURCES, LENT_PREFIX, err);
}
