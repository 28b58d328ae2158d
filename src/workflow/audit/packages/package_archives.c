#include "workflow/audit/packages/package_archives.h"

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "fs/tar/libarchive.h"
#include "json/io.h"
#include "json/text.h"

/* How far an archive is unpacked in search of its manifest. */
#define MOST_UNPACKED (64 << 20)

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

struct unpacker {
	FUNCTIONS(DYNAMIC_POINTER)
};

/* Where a kind of package names itself. */
struct kind {
	const char *files;
	enum package_manager manager;
	const char *inner_archive;
	const char *manifest;
	const char *field; /* at the start of a line. With NULL, the manifest is JSON. */
};

static const struct kind kinds[] = {
	{ "*.deb", MANAGER_DPKG, "control.tar*", "control ./control", "Package:" },
	{ "*.apk", MANAGER_APK, NULL, ".pkginfo", "pkgname =" },
	{ "*.tgz *.tar.gz", MANAGER_NPM, NULL, "package/package.json", NULL },
	{ "*.tgz *.tar.gz", MANAGER_PIP, NULL, "*/pkg-info", "Name:" },
};

bool is_package_file(const char *file)
{
	return fits_any(file, "*.deb *.apk *.whl *.tgz *.tar.gz");
}

static void find_member(const struct unpacker *lib, struct archive *archive, const char *names,
			struct buffer *out)
{
	struct archive_entry *entry;

	while (lib->archive_read_next_header(archive, &entry) >= ARCHIVE_WARN &&
	       lib->archive_filter_bytes(archive, 0) < MOST_UNPACKED) {
		const char *name = lib->archive_entry_pathname(entry);
		const int64_t size = lib->archive_entry_size(entry);

		if (size < 0 || size > MOST_UNPACKED)
			return;
		if (!name || !fits_any(name, names))
			continue;
		if (size <= 8 * (int64_t)RECORD_MAX_SIZE &&
		    buffer_reserve(out, (size_t)size) == 0 &&
		    lib->archive_read_data(archive, out->data, (size_t)size) == size)
			buffer_resize(out, (size_t)size);
		return;
	}
}

/* From `bytes`, or from `fd` if that is NULL. Leaves `out` empty if there is no such member. */
static void extract(const struct unpacker *lib, int fd, const struct buffer *bytes,
		    const char *names, struct buffer *out)
{
	struct archive *archive = lib->archive_read_new();

	/* For a filter that it lacks, libarchive gives a warning and would start a program. */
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

static int declare(struct declarations *declarations, const struct kind *kind, const char *text,
		   const char *file)
{
	AUTO_JSON json_t *manifest = kind->field ? NULL : json_read(text, strlen(text), 0, NULL);
	const char *name = json_string_value(json_object_get(manifest, "name"));

	if (!kind->field && !manifest && errno == ENOMEM)
		return -1;
	for (; kind->field && *text && !name; text += strspn(text, "\n")) {
		if (starts_with(text, kind->field))
			name = text + strlen(kind->field);
		text = strchrnul(text, '\n');
	}
	if (!name)
		return 0;
	name += strspn(name, " \t");
	return declarations_add(declarations, kind->manager, name, strcspn(name, WHITE_SPACE),
				file);
}

int shipped_declare(struct declarations *declarations, int fd, const char *file)
{
	const char *name = path_last_name(file);
	struct unpacker lib;

	/* pip refuses a wheel whose file is not named for it. */
	if (fits_any(name, "*.whl"))
		return declarations_add(declarations, MANAGER_PIP, name, strcspn(name, "-"), file);
	if (dynamic_load(LIBARCHIVE_FILE, FUNCTIONS(DYNAMIC_NAME), &lib, NULL) < 0)
		return 1;
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		AUTO_BUFFER struct buffer inner = { 0 };
		AUTO_BUFFER struct buffer manifest = { 0 };

		if (!fits_any(name, kind->files) || lseek(fd, 0, SEEK_SET) < 0)
			continue;
		if (kind->inner_archive)
			extract(&lib, fd, NULL, kind->inner_archive, &inner);
		extract(&lib, fd, kind->inner_archive ? &inner : NULL, kind->manifest, &manifest);
		if (manifest.size > 0)
			return declare(declarations, kind, manifest.data, file);
	}
	return 0;
}
