#include "workflow/audit/packages/package_archives.h"

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "fs/tar/libarchive.h"
#include "json/io.h"
#include "json/text.h"

/* The number of bytes to unpack in search of an archive's manifest. */
#define MAX_UNPACKED (64 << 20)

#define FUNCTIONS(X)                        \
	X(archive_entry_pathname)           \
	X(archive_entry_size)               \
	X(archive_filter_bytes)             \
	X(archive_read_data)                \
	X(archive_read_free)                \
	X(archive_read_new)                 \
	X(archive_read_next_header)         \
	X(archive_read_open_fd)             \
	X(archive_read_open_memory)         \
	X(archive_read_support_filter_gzip) \
	X(archive_read_support_filter_xz)   \
	X(archive_read_support_filter_zstd) \
	X(archive_read_support_format_ar)   \
	X(archive_read_support_format_tar)

struct archive_functions {
	FUNCTIONS(DYNAMIC_POINTER)
};

/* Says where each package format stores the package's name. */
struct package_format {
	const char *files;
	enum package_manager manager;
	const char *inner_archive;
	const char *manifest;
	const char *field; /* starts a line; NULL if the manifest is JSON */
};

static const struct package_format package_formats[] = {
	{ "*.deb", MANAGER_DPKG, "control.tar*", "control ./control", "Package:" },
	{ "*.apk", MANAGER_APK, NULL, ".pkginfo", "pkgname =" },
	{ "*.tgz *.tar.gz", MANAGER_NPM, NULL, "package/package.json", NULL },
	{ "*.tgz *.tar.gz", MANAGER_PIP, NULL, "*/pkg-info", "Name:" },
};

bool is_package_file(const char *file)
{
	return matches_any_nocase(file, "*.deb *.apk *.whl *.tgz *.tar.gz");
}

static void find_member(const struct archive_functions *lib, struct archive *archive,
			const char *names, struct buffer *out)
{
	struct archive_entry *entry;

	while (lib->archive_read_next_header(archive, &entry) >= ARCHIVE_WARN &&
	       lib->archive_filter_bytes(archive, 0) < MAX_UNPACKED) {
		const char *name = lib->archive_entry_pathname(entry);
		const int64_t size = lib->archive_entry_size(entry);

		if (size < 0 || size > MAX_UNPACKED)
			return;
		if (!name || !matches_any_nocase(name, names))
			continue;
		if (size <= 8 * (int64_t)RECORD_MAX_SIZE &&
		    buffer_reserve(out, (size_t)size) == 0 &&
		    lib->archive_read_data(archive, out->data, (size_t)size) == size)
			buffer_resize(out, (size_t)size);
		return;
	}
}

/*
 * Reads from `bytes`, or from `fd` if that is NULL. Leaves `out` empty if there is no such member.
 */
static void extract(const struct archive_functions *lib, int fd, const struct buffer *bytes,
		    const char *names, struct buffer *out)
{
	struct archive *archive = lib->archive_read_new();

	/* If libarchive lacks a filter, it returns a warning and would run an external program. */
	if (archive && lib->archive_read_support_filter_gzip(archive) == ARCHIVE_OK &&
	    lib->archive_read_support_filter_xz(archive) == ARCHIVE_OK &&
	    lib->archive_read_support_filter_zstd(archive) == ARCHIVE_OK &&
	    lib->archive_read_support_format_ar(archive) == ARCHIVE_OK &&
	    lib->archive_read_support_format_tar(archive) == ARCHIVE_OK &&
	    (bytes ? lib->archive_read_open_memory(archive, buffer_text(bytes), bytes->size)
		   : lib->archive_read_open_fd(archive, fd, 64U << 10)) == ARCHIVE_OK)
		find_member(lib, archive, names, out);
	lib->archive_read_free(archive);
}

static int declare(struct declarations *declarations, const struct package_format *package_format,
		   const char *text, const char *file)
{
	AUTO_JSON json_t *manifest =
		package_format->field ? NULL : json_read(text, strlen(text), 0, NULL);
	const char *name = json_string_value(json_object_get(manifest, "name"));

	if (!package_format->field && !manifest && errno == ENOMEM)
		return -1;
	for (; package_format->field && *text && !name; text += strspn(text, "\n")) {
		if (starts_with(text, package_format->field))
			name = text + strlen(package_format->field);
		text = strchrnul(text, '\n');
	}
	if (!name)
		return 0;
	name += strspn(name, " \t");
	return declarations_add(declarations, package_format->manager, name,
				strcspn(name, WHITE_SPACE), file);
}

int package_archive_declare(struct declarations *declarations, int fd, const char *file)
{
	const char *name = path_last_name(file);
	struct archive_functions lib;

	/* pip requires a wheel's file name to start with the package's name. */
	if (matches_any_nocase(name, "*.whl"))
		return declarations_add(declarations, MANAGER_PIP, name, strcspn(name, "-"), file);
	if (dynamic_load(LIBARCHIVE_FILE, FUNCTIONS(DYNAMIC_NAME), &lib, NULL) < 0)
		return 1;
	for (const struct package_format *package_format = package_formats;
	     package_format < package_formats + ARRAY_SIZE(package_formats); package_format++) {
		AUTO_BUFFER struct buffer inner = { 0 };
		AUTO_BUFFER struct buffer manifest = { 0 };

		if (!matches_any_nocase(name, package_format->files) || lseek(fd, 0, SEEK_SET) < 0)
			continue;
		if (package_format->inner_archive)
			extract(&lib, fd, NULL, package_format->inner_archive, &inner);
		extract(&lib, fd, package_format->inner_archive ? &inner : NULL,
			package_format->manifest, &manifest);
		if (manifest.size > 0)
			return declare(declarations, package_format, manifest.data, file);
	}
	return 0;
}
