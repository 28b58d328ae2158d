/* Finds the files of a skill that an agent would read, and reads them on the host. */
#include "workflow/audit/skill/skill.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "base/text/set_text.h"
#include "base/text/text_file.h"
#include "fs/path.h"
#include "workflow/audit/collect/interpreters.h"
#include "workflow/audit/collect/source_text.h"
#include "workflow/audit/observations.h"

#define MAX_MARKDOWN_SIZE (1U << 20)
#define MAX_OTHER_SIZE (4U << 20)
#define MAX_BYTES (64U << 20)
#define MAX_REFERENCE_DEPTH 8

#define MARKDOWN_FILES "*.md *.markdown *.mdx"
/* An agent reads these without being referred to them. */
#define HOOK_FILES "hooks.json plugin.json settings.json settings.local.json"
#define INSTRUCTION_FILES "AGENTS.md CLAUDE.md GEMINI.md"
#define NAME_ENDS WHITE_SPACE "/\\\"'`<>()[]{}|,;:#*@=!?"

struct loader {
	struct audit_observations *observed;
	const char *source;
	int top;       /* -1 if the target is one file */
	json_t *names; /* a set of the words of the Markdown so far, which may name files */
	uint64_t bytes;
	size_t unread;
	const char *first_unread;
};

void skill_release(struct skill *skill)
{
	for (size_t i = 0; i < skill->document_count; i++)
		skill_document_release(&skill->documents[i]);
	free(skill->documents);
	free(skill->name);
	strlist_release(&skill->directories);
}

static bool is_manifest(const char *file)
{
	return strcasecmp(path_last_name(file), "SKILL.md") == 0;
}

static bool may_be_named(struct slice word, char next)
{
	return word.size > 0 && word.size <= NAME_MAX && (next == '/' || slice_find(word, "."));
}

/* A directory is stored with its slash, and only if no file in it is named after that. */
static int note_names(json_t *names, const char *text)
{
	for (const char *at = text; *at;) {
		const char *end = at + strcspn(at, NAME_ENDS);
		const bool is_directory = *end == '/' && !is_one_of(end[1], ALPHANUMERIC "_");
		struct slice word = slice_between(at, end + is_directory);
		char name[NAME_MAX + 1];

		while (word.size > 0 && word.at[word.size - 1] == '.')
			word.size--;
		if (may_be_named(word, *end)) {
			for (size_t i = 0; i < word.size; i++)
				name[i] = ascii_lower(word.at[i]);
			name[word.size] = '\0';
			TRY(json_object_set_new_nocheck(names, name, json_true()));
		}
		at = end + (*end != '\0');
	}
	return 0;
}

static bool is_named(const json_t *names, const char *file)
{
	for (const char *at = file; *at;) {
		char name[NAME_MAX + 2];
		size_t size = 0;

		/* Of a name with spaces, only the last word can have been noted. */
		for (bool has_ended = false; *at && !has_ended && size <= NAME_MAX; at++) {
			has_ended = is_one_of(*at, NAME_ENDS);
			name[size++] = ascii_lower(*at);
		}
		name[size] = '\0';
		if (json_object_get(names, name))
			return true;
	}
	return false;
}

/* Returns 1 with a text, 0 for a binary file, or -1. */
static int read_bytes(struct loader *loader, const char *file, struct buffer *text)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	const bool is_markdown = matches_any_nocase(file, MARKDOWN_FILES);
	AUTO_CLOSE int fd = loader->top < 0
				    ? open(loader->source, flags)
				    : open_resolved(loader->top, file, flags, RESOLVE_BENEATH);
	struct stat st;
	size_t nuls = 0;

	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || loader->bytes > MAX_BYTES)
		return -1;
	TRY(read_to_end(fd, is_markdown ? MAX_MARKDOWN_SIZE : MAX_OTHER_SIZE, text));
	loader->bytes += text->size;
	TRY(text_file_normalise(text));
	/* An agent reads on after a NUL. Many of them mean an encoding that is not declared. */
	for (size_t i = 0; i < text->size; i++) {
		nuls += text->data[i] == '\0';
		text->data[i] = (char)(text->data[i] ? text->data[i] : ' ');
	}
	if (!is_markdown)
		return nuls == 0;
	return nuls > text->size / 8 ? -1 : 1;
}

static int load_document(struct loader *loader, const char *file, struct vitro_error *err)
{
	struct skill *skill = &loader->observed->skill;
	const bool is_markdown = matches_any_nocase(file, MARKDOWN_FILES);
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct skill_document *document;
	const char *text;
	int status;

	errno = 0;
	status = read_bytes(loader, file, &bytes);
	if (status < 0 && errno == ENOMEM)
		return error_no_memory(err);
	/* The scan of the target reports other files that are too large. */
	if (status < 0 && is_markdown && loader->unread++ == 0)
		loader->first_unread = file;
	if (status <= 0)
		return 0;
	text = buffer_text(&bytes);
	document = ARRAY_ADD(skill->documents, skill->document_count);
	if (!document || !(document->file = strdup(file)) ||
	    find_invisible_text(document, text, 1, is_prose(file)) < 0 ||
	    (is_markdown && note_names(loader->names, text) < 0))
		return error_no_memory(err);
	if (matches_any_nocase(path_last_name(file), HOOK_FILES))
		return read_hooks(document, slice_of(text), 1, err);
	return is_markdown ? read_markdown(document, text, err) : 0;
}

static bool is_read_by_agent(const struct loader *loader, const char *file)
{
	return is_named(loader->names, file) || interpreter_for_file(file) ||
	       matches_any_nocase(path_last_name(file), HOOK_FILES " " INSTRUCTION_FILES);
}

/* The last round takes whatever is left, so that a long chain of references hides nothing. */
static int load_referred(struct loader *loader, struct vitro_error *err)
{
	const struct strlist *files = &loader->observed->target.files;
	AUTO_FREE bool *is_loaded = calloc(files->count, sizeof(bool));
	bool has_grown = true;

	if (!is_loaded)
		return error_no_memory(err);
	for (int round = 0; has_grown && round <= MAX_REFERENCE_DEPTH; round++) {
		has_grown = false;
		for (size_t i = 0; i < files->count; i++) {
			const char *file = files->items[i];

			if (is_loaded[i] || !(round == 0 ? is_manifest(file)
							 : round == MAX_REFERENCE_DEPTH ||
								   is_read_by_agent(loader, file)))
				continue;
			has_grown = is_loaded[i] = true;
			TRY(load_document(loader, file, err));
		}
	}
	return 0;
}

static int find_directories(struct audit_observations *observed, bool with_nested)
{
	const struct strlist *files = &observed->target.files;

	for (size_t i = 0; i < files->count; i++) {
		const char *file = files->items[i];
		AUTO_FREE char *path = NULL;

		if (!is_manifest(file) || (!with_nested && strchr(file, '/')))
			continue;
		path = audit_sandbox_target_path(observed->sandbox, file);
		TRY(strlist_take(&observed->skill.directories,
				 path ? path_clean(path, "..") : NULL));
	}
	return 0;
}

int skill_load(struct audit_observations *observed, const char *source, bool with_nested,
	       struct vitro_error *err)
{
	AUTO_JSON json_t *names = json_object();
	AUTO_CLOSE int top = -1;
	struct loader loader = { .observed = observed, .source = source, .names = names };

	if (!names || find_directories(observed, with_nested) < 0)
		return error_no_memory(err);
	if (observed->skill.directories.count == 0)
		return 0;
	if (!observed->sandbox->target_is_file &&
	    (top = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_from_path(err, "cannot read the target %s", source);
	loader.top = top;
	TRY(set_text(&observed->skill.name, path_last_name(source), err));
	TRY(load_referred(&loader, err));
	if (loader.unread > 0 &&
	    observations_add_gap(
		    observed, COVERAGE_SKILL, true,
		    "%zu of the skill's Markdown files, the first being %s, could not be read: each "
		    "must be inside the target, at most %u MiB, and UTF-8 or have a byte order mark",
		    loader.unread, loader.first_unread, MAX_MARKDOWN_SIZE >> 20) < 0)
		return error_no_memory(err);
	return 0;
}

bool skill_mentions(const struct skill *skill, const char *word)
{
	for (size_t i = 0; *word && i < skill->document_count; i++) {
		const char *prose = buffer_text(&skill->documents[i].prose);

		for (const char *at = prose; (at = strcasestr(at, word)); at++)
			if ((at == prose || !is_one_of(at[-1], ALPHANUMERIC)) &&
			    !is_one_of(at[strlen(word)], ALPHANUMERIC))
				return true;
	}
	return false;
}

bool is_reported_hidden_text(const char *file, const struct skill_item *item)
{
	return item->kind > ITEM_COMMENT ||
	       (item->kind == ITEM_COMMENT &&
		is_notable_comment(item->text, strcasestr(file, "template")));
}

int observe_hidden_text(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "hidden_text");
	uint64_t omitted = 0;

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->skill.document_count; i++) {
		const struct skill_document *document = &observed->skill.documents[i];

		for (size_t j = 0; j < document->count; j++) {
			const struct skill_item *item = &document->items[j];

			if (item->kind < ITEM_COMMENT)
				continue;
			if (json_array_size(rows) == TARGET_MAX_LISTED) {
				omitted++;
				continue;
			}
			TRY(json_array_append_new(
				rows,
				json_pack("{so sI ss so sb}", "file",
					  observations_masked_text(observed, document->file),
					  "line", (json_int_t)item->line, "kind", item->label,
					  "text", observations_masked_text(observed, item->text),
					  "reported",
					  is_reported_hidden_text(document->file, item))));
		}
	}
	return observations_note_omitted(observed, "hidden_text", omitted);
}
