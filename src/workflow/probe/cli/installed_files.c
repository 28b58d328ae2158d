/* Reads the files that were installed with a program: its manual pages and completion scripts. */
#include <sys/mman.h>

#include "base/io.h"
#include "base/text/format.h"
#include "image/oci/decompress.h"
#include "sandbox/files/files.h"
#include "workflow/probe/cli/explorer.h"

#define MAX_DIRECTORIES 4
#define MAX_FILE_SIZE (4U << 20)

/* Returns the directory above the program's, where "" stands for /usr and for the root. */
static struct slice prefix_of(const char *path)
{
	struct slice prefix = slice_of(path);

	for (int i = 0; i < 2; i++) {
		const char *slash = memrchr(prefix.at, '/', prefix.size);

		prefix.size = slash ? (size_t)(slash - prefix.at) : 0;
	}
	return prefix.size > 0 ? prefix : slice_of("/usr");
}

/* The files under a standard prefix are not the target's if it has a program of the same name. */
static int add_prefix(struct cli_explorer *explorer, const char *prefix)
{
	AUTO_FREE char *program = format_text("%s/bin/%s", prefix, explorer->title);

	if (!program)
		return -1;
	if (strlist_has(&explorer->prefixes, prefix) ||
	    probe_session_has_file(explorer->session, program))
		return 0;
	return strlist_add(&explorer->prefixes, prefix);
}

/* Appends the paths that match a glob, which is built from `format`. */
PRINTF(4)
static int list_files(struct cli_explorer *explorer, struct strlist *all, struct vitro_error *err,
		      const char *format, ...)
{
	AUTO_FREE char *glob = FORMAT_ARGUMENTS(format);
	AUTO_STRLIST struct strlist paths = { 0 };
	struct vitro_error failure;

	if (glob && explorer->session->sandbox &&
	    copy_out_list(explorer->session, glob, &paths, &failure) < 0)
		TRY(probe_session_unexplored(explorer->session, glob, err,
					     "it could not be listed: %s", failure.message));
	strlist_sort(&paths);
	return !glob || strlist_extend(all, &paths) < 0 ? error_no_memory(err) : 0;
}

static int list_manuals(struct cli_explorer *explorer, const char *prefix, struct vitro_error *err)
{
	static const char *const directories[] = { "share/man/man1", "share/man/man6",
						   "share/man/man8", "man/man1", "man/man8" };
	const char *title = explorer->title;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		TRY(list_files(explorer, &explorer->manuals, err, "%s/%s/%s[-.]*", prefix,
			       directories[i], title));
	if (explorer->manuals.count > 0)
		return 0;
	/* A package from npm keeps its pages to itself. */
	return list_files(explorer, &explorer->manuals, err,
			  "%s/lib/node_modules/%s/man/man1/%s[-.]*", prefix, title, title);
}

/* A program that has not been installed has its pages in its source tree. */
static int list_source_manuals(struct cli_explorer *explorer, const char *path,
			       struct vitro_error *err)
{
	static const char *const directories[] = { "", "man/", "doc/", "docs/" };
	struct slice tree = slice_between(path, basename(path));

	if (tree.size >= strlen("/bin/") && starts_with(slice_end(tree) - strlen("/bin/"), "/bin/"))
		tree.size -= strlen("bin/");
	for (size_t i = 0; i < ARRAY_SIZE(directories) && explorer->manuals.count == 0; i++)
		TRY(list_files(explorer, &explorer->manuals, err, "%.*s%s%s.[168]", (int)tree.size,
			       tree.at, directories[i], explorer->title));
	return 0;
}

int find_installed_files(struct cli_explorer *explorer, struct vitro_error *err)
{
	const struct strlist *command = &explorer->session->target.command;
	AUTO_FREE char *path = NULL;
	struct slice prefix;

	if (!explorer->session->sandbox || help_name_length(explorer->title) == 0 ||
	    strpbrk(explorer->title, "*?[\\"))
		return 0;
	TRY(probe_session_find_program(explorer->session, command->items[command->count - 1], &path,
				       err));
	prefix = prefix_of(path ? path : "/opt/unknown/program");
	if (strlist_take(&explorer->prefixes, strndup(prefix.at, prefix.size)) < 0 ||
	    add_prefix(explorer, "/usr/local") < 0 || add_prefix(explorer, "/usr") < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < explorer->prefixes.count; i++)
		TRY(list_manuals(explorer, explorer->prefixes.items[i], err));
	return path && !strpbrk(path, "*?[\\") ? list_source_manuals(explorer, path, err) : 0;
}

int guess_from_files(struct cli_explorer *explorer, struct vitro_error *err)
{
	const char *title = explorer->title;
	struct node *root = explorer->nodes[0];
	AUTO_STRLIST struct strlist directories = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };
	const char *prefix;

	if (explorer->prefixes.count == 0 || !explorer->session->sandbox ||
	    !node_has_commands(root))
		return 0;
	prefix = explorer->prefixes.items[0];
	TRY(list_files(explorer, &directories, err, "%s/lib/%s-*", prefix, title));
	TRY(list_files(explorer, &directories, err, "%s/libexec/%s*", prefix, title));
	for (size_t i = 0; i < directories.count && i < MAX_DIRECTORIES; i++)
		if (!probe_session_has_file(explorer->session, directories.items[i]))
			TRY(list_files(explorer, &paths, err, "%s/%s-*", directories.items[i],
				       title));
	if (strlist_extend(&paths, &explorer->manuals) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < paths.count; i++) {
		const char *rest = basename(paths.items[i]) + strlen(title);
		const struct slice name = { rest + 1, strspn(rest + 1, ALPHANUMERIC "-_") };
		const struct slice first = slice_before(name, "-");
		const struct node *parent = NULL;
		AUTO_FREE char *path = strndup(first.at, first.size);

		if (path && first.size < name.size)
			parent = explorer_find(explorer, path);
		/* It may be the page of a nested command. */
		if (rest[0] != '-' || help_name_length(name.at) == 0 || slice_find(name, "--") ||
		    (parent && node_has_commands(parent) && strstr(paths.items[i], "/man/")))
			continue;
		if (!path || help_list_add_name(&root->help.commands, name, HELP_UNLIKELY) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int decompress(struct buffer *text, const char *path, struct vitro_error *err)
{
	struct progress_tracker tracker = PROGRESS_TRACKER_INIT(NULL, NULL);
	AUTO_CLOSE int file = memfd_create("manual", MFD_CLOEXEC);
	AUTO_DECODER struct decoder *decoder = NULL;
	const void *bytes;

	if (file < 0 || write_all(file, text->data, text->size) < 0)
		return error_from_errno(err, "cannot store %s", path);
	TRY(decoder_new(&decoder, file, path, &tracker, err));
	buffer_resize(text, 0);
	for (ssize_t size; (size = decoder_read(decoder, &bytes, err)) != 0;) {
		if (size < 0)
			return (int)size;
		if (text->size + (size_t)size > MAX_FILE_SIZE)
			return error_set(err, VITRO_E_TOO_LARGE, "it is larger than %u MiB",
					 MAX_FILE_SIZE >> 20);
		if (buffer_append(text, bytes, (size_t)size) < 0)
			return error_no_memory(err);
	}
	return 0;
}

/* Returns whether the file was read. One that exists and cannot be read is a gap. */
static int read_from_sandbox(struct cli_explorer *explorer, const char *path, struct buffer *text,
			     struct vitro_error *err)
{
	struct probe_session *session = explorer->session;
	struct vitro_error failure;
	int status;

	buffer_release(text);
	if (!session->sandbox || session->is_cancelled)
		return 0;
	/* The report masks secrets later. Here, that would damage compressed data. */
	status = files_read(sandbox_control_fd(session->sandbox), path, MAX_FILE_SIZE,
			    &(struct strlist){ 0 }, text, &failure);
	if (status == VITRO_E_NO_SUCH_PATH)
		return 0;
	if (status == 0 && text->size > 0 && strstr(path, "/man/"))
		status = decompress(text, path, &failure);
	if (status < 0)
		return probe_session_unexplored(session, path, err, "it could not be read: %s",
						failure.message);
	TRY(probe_session_record(
		session, "read",
		json_pack("{so}", "path", probe_session_masked_text(session, path)), err, "read %s",
		path));
	return 1;
}

int read_installed_file(struct cli_explorer *explorer, const char *const *patterns,
			struct buffer *text, struct vitro_error *err)
{
	for (size_t i = 0; i < explorer->prefixes.count; i++) {
		const char *prefix = explorer->prefixes.items[i];

		for (const char *const *pattern = patterns; *pattern; pattern++) {
			const char *star = strchr(*pattern, '*');
			const bool is_in_root =
				strcmp(prefix, "/usr") == 0 && starts_with(*pattern, "etc/");
			AUTO_FREE char *path = format_text("%s/%.*s%s%s", is_in_root ? "" : prefix,
							   (int)(star - *pattern), *pattern,
							   explorer->title, star + 1);
			int is_read = path ? read_from_sandbox(explorer, path, text, err)
					   : error_no_memory(err);

			if (is_read)
				return is_read;
		}
	}
	return 0;
}

/* The page of `tool remote add` is tool-remote-add.1, with any suffix after the digit. */
static const char *find_manual(const struct cli_explorer *explorer, const char *path)
{
	for (size_t i = 0; i < explorer->manuals.count; i++) {
		const char *name = basename(explorer->manuals.items[i]) + strlen(explorer->title);
		const char *rest = path;

		if (path[0] && *name++ != '-')
			continue;
		for (; *rest && *name == (*rest == ' ' ? '-' : *rest); rest++)
			name++;
		if (!*rest && name[0] == '.' && is_one_of(name[1], "168"))
			return explorer->manuals.items[i];
	}
	return NULL;
}

/* A page can consist of a request to include another, which is compressed in the same way. */
static int read_page(struct cli_explorer *explorer, const char *path, struct buffer *text,
		     struct vitro_error *err)
{
	const char *name = basename(path);
	const char *suffix = strrchr(name, '.');
	AUTO_FREE char *other = NULL;
	int is_read;

	TRY(is_read = read_from_sandbox(explorer, path, text, err));
	if (!is_read || !starts_with(buffer_text(text), ".so "))
		return is_read;
	other = format_text("%.*s../%.*s%s", (int)(name - path), path,
			    (int)strcspn(text->data + strlen(".so "), WHITE_SPACE),
			    text->data + strlen(".so "),
			    is_one_of(suffix[1], DIGITS) ? "" : suffix);
	return other ? read_from_sandbox(explorer, other, text, err) : error_no_memory(err);
}

int read_manual(struct cli_explorer *explorer, struct node *node, struct vitro_error *err)
{
	const char *path = find_manual(explorer, node->path);
	const struct help_subject subject = node_subject(explorer, node);
	AUTO_BUFFER struct buffer source = { 0 };
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_HELP struct help help = { 0 };
	int is_read;

	if (!path)
		return 0;
	if (strlist_add(&explorer->manuals_read, path) < 0)
		return error_no_memory(err);
	if ((is_read = read_page(explorer, path, &source, err)) <= 0)
		return is_read;
	if (help_format_manual(buffer_text(&source), &lines) < 0 ||
	    help_parse(&lines, &subject, &help) < 0)
		return error_no_memory(err);
	if (!help.is_manual ||
	    (!help_is_help(&help) && help.flags.count + help.commands.count == 0))
		return probe_session_unexplored(explorer->session, path, err,
						"no command or flag was understood in it");
	return read_help(explorer, node, &help, err);
}

/* As ssh-keygen is, beside ssh. */
static int is_other_program(const struct cli_explorer *explorer, const char *page,
			    struct vitro_error *err)
{
	const char *name = basename(page);
	AUTO_FREE char *program = strndup(name, strcspn(name, "."));
	AUTO_FREE char *path = NULL;

	if (!program)
		return error_no_memory(err);
	TRY(probe_session_find_program(explorer->session, program, &path, err));
	return path && strcmp(program, explorer->title) != 0;
}

int check_manuals(const struct cli_explorer *explorer, struct vitro_error *err)
{
	for (size_t i = 0; i < explorer->manuals.count; i++) {
		const char *page = explorer->manuals.items[i];
		int is_other;

		if (strlist_has(&explorer->manuals_read, page))
			continue;
		TRY(is_other = is_other_program(explorer, page, err));
		if (!is_other)
			TRY(probe_session_unexplored(
				explorer->session, page, err,
				"it was not read, as it is the page of no command that was found"));
	}
	return 0;
}
