#include "workflow/audit/compare.h"

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/rules/findings.h"

#define LONG_WORD_SIZE 14U
#define NAME_LETTERS ALPHANUMERIC "._-"

/* How mktemp and its like, package managers and compilers name what they put in /tmp. */
static const char *const temporary_names[] = { "tmp?*", "pip-*", "npm-*", "apt-*", "cc??????.*" };

/* Four numbers may be an address, and so may a name that has more after its numbers. */
static size_t version_size(const char *text)
{
	size_t size = strspn(text, DIGITS);
	unsigned parts = size > 0;

	for (; parts > 0 && text[size] == '.' && is_one_of(text[size + 1], DIGITS); parts++)
		size += 1 + strspn(text + size + 1, DIGITS);
	return parts == 2 || parts == 3 ? size : 0;
}

static bool is_random(const char *word, size_t size, bool is_temporary)
{
	size_t digits = 0, capitals = 0;

	for (size_t i = 0; i < size; i++) {
		digits += is_one_of(word[i], DIGITS);
		capitals += i > 0 && is_one_of(word[i], UPPER_CASE);
	}
	/* That is how the value of a decoy starts. */
	if (size >= 16 && memmem(word, size, "FAKE", 4))
		return true;
	if (size >= 16 && digits > 0 && strspn(word, DIGITS "abcdef") == size)
		return true;
	return is_temporary && (digits == size || (size >= 6 && (digits > 0 || capitals > 0)));
}

/* Returns the length of such a name at `text`, which follows "/tmp/", or 0. */
static size_t temporary_name_size(const char *text)
{
	const size_t size = strspn(text, NAME_LETTERS);
	char name[64];

	snprintf(name, sizeof(name), "%.*s", (int)(size < sizeof(name) ? size : sizeof(name)),
		 text);
	return MATCHES_ANY(name, temporary_names) ? size : 0;
}

int append_comparable(struct buffer *out, const char *text)
{
	bool is_temporary = false;

	while (*text) {
		size_t kept = 0, varying = 0;

		if (starts_with(text, "/tmp/")) {
			is_temporary = true;
			kept = strlen("/tmp/");
			varying = temporary_name_size(text + kept);
		} else if (starts_with(text, "://")) {
			kept = strlen("://") + strspn(text + strlen("://"), NAME_LETTERS ":@");
		} else if (!is_one_of(*text, ALPHANUMERIC)) {
			is_temporary &= is_one_of(*text, "/._-");
			kept = 1;
		} else if ((varying = version_size(text + (*text == 'v'))) > 0) {
			varying += *text == 'v';
		} else if (is_random(text, strspn(text, ALPHANUMERIC), is_temporary)) {
			varying = strspn(text, ALPHANUMERIC);
		} else {
			kept = strspn(text, is_one_of(*text, DIGITS) ? DIGITS "." : ALPHANUMERIC);
		}
		TRY(buffer_append(out, text, kept));
		TRY(buffer_append(out, "*", varying > 0));
		text += kept + varying;
	}
	return 0;
}

/* Appends what makes a row the same as another, or nothing if the row does not count. */
typedef int key_maker(struct buffer *key, const json_t *row);

static int append_field(struct buffer *key, const char *text, bool varies)
{
	TRY(varies ? append_comparable(key, text) : buffer_printf(key, "%s", text));
	return buffer_append(key, "\x1f", 1);
}

/* The values of decoys differ in each audit, and a leak may have encoded them in any way. */
static int append_short_words(struct buffer *key, const char *text)
{
	for (size_t size; *text; text += size) {
		size = strspn(text, ALPHANUMERIC "+=");
		size += size == 0;
		TRY(buffer_append(key, text, size < LONG_WORD_SIZE ? size : 0));
	}
	return 0;
}

/* A subject that is one word without a slash is a host or a name, in which digits matter. */
static int finding_key(struct buffer *key, const json_t *row)
{
	AUTO_BUFFER struct buffer shortened = { 0 };
	const char *subject = text_at(row, "subject");

	if (member_equals(row, "rule", "credential-leak")) {
		TRY(append_short_words(&shortened, subject));
		subject = buffer_text(&shortened);
	}
	for (const char *const *name = WORDS("rule", "phase", "package.name"); *name; name++)
		TRY(append_field(key, text_at(row, *name), false));
	TRY(append_field(key, subject, strpbrk(subject, "/ ")));
	return append_field(key, text_at(row, "added_text"), true);
}

/* The commands of other phases are vitro's choice. */
static int script_key(struct buffer *key, const json_t *row)
{
	if (!string_at(row, "script"))
		return 0;
	TRY(append_field(key, text_at(row, "package.name"), false));
	TRY(append_field(key, text_at(row, "script"), false));
	return append_field(key, text_at(row, "command"), true);
}

static int package_name_key(struct buffer *key, const json_t *row)
{
	return member_equals(row, "change", "removed")
		       ? 0
		       : buffer_printf(key, "%s", text_at(row, "name"));
}

static int program_key(struct buffer *key, const json_t *row)
{
	return buffer_printf(key, "%s", path_last_name(text_at(row, "path")));
}

static int host_key(struct buffer *key, const json_t *row)
{
	const char *name = *text_at(row, "name") ? text_at(row, "name") : text_at(row, "host");

	if (member_equals(row, "protocol", "unix") || integer_at(row, "port") == DNS_PORT)
		return 0;
	return buffer_printf(key, "%s", *name ? name : text_at(row, "address"));
}

struct comparison {
	const char *name;
	const char *lists[2]; /* the second may be NULL */
	key_maker *make_key;
	bool lists_keys; /* instead of the rows */
};

/* Adds the keys of a report's rows to the set `known`, and what it lacked to `news`, if given. */
static int scan(const struct comparison *comparison, const json_t *report, json_t *known,
		json_t *news)
{
	for (size_t i = 0; i < ARRAY_SIZE(comparison->lists) && comparison->lists[i]; i++) {
		FOR_EACH (row, member(report, comparison->lists[i])) {
			AUTO_BUFFER struct buffer key = { 0 };

			TRY(comparison->make_key(&key, row));
			if (key.size == 0 || json_object_get(known, key.data))
				continue;
			TRY(json_object_set_new_nocheck(known, key.data, json_true()));
			if (news)
				TRY(json_array_append_new(
					news, comparison->lists_keys ? json_text(key.data)
								     : json_incref((json_t *)row)));
		}
	}
	return 0;
}

static json_t *find_new(const struct comparison *comparison, const json_t *report,
			const json_t *old)
{
	AUTO_JSON json_t *known = json_object(), *news = json_array();

	return known && news && scan(comparison, old, known, NULL) == 0 &&
			       scan(comparison, report, known, news) == 0
		       ? take_pointer(&news)
		       : NULL;
}

static bool fails(const json_t *report, const json_t *finding)
{
	return member_equals(report, "fail_on", "warning") ||
	       (member_equals(report, "fail_on", "fail") &&
		member_equals(finding, "severity", "fail"));
}

/* What a version did not get to do, or did beyond the listed findings, may be new as well. */
static bool may_hide_news(const json_t *report)
{
	FOR_EACH (rule, member(report, "rules"))
		if (integer_at(rule, "findings") > MAX_FINDINGS_PER_RULE && fails(report, rule))
			return true;
	FOR_EACH (finding, member(report, "findings"))
		if (member_equals(finding, "severity", "incomplete"))
			return true;
	return (!member_equals(report, "result.outcome", "exited") ||
		integer_at(report, "result.exit_code") != 0) &&
	       integer_at(report, "status") != 0;
}

int reports_compare(json_t *report, const json_t *old)
{
	static const struct comparison findings = {
		"new_findings", { "findings" }, finding_key, false
	};
	static const struct comparison others[] = {
		{ "new_scripts", { "package_scripts" }, script_key, false },
		{ "new_packages", { "packages" }, package_name_key, true },
		{ "new_programs", { "commands" }, program_key, true },
		{ "new_hosts", { "lookups", "connections" }, host_key, true },
	};
	json_t *compared =
		json_pack("{sO sO sO}", "old", member(old, "package"), "new",
			  member(report, "package"), "old_verdict", member(old, "verdict"));
	bool has_failed = may_hide_news(report);

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		compared = json_with(compared, others[i].name, find_new(&others[i], report, old));
	TRY(json_object_set_new(report, "compared", compared));
	TRY(json_object_set_new(report, findings.name, find_new(&findings, report, old)));
	FOR_EACH (finding, member(report, findings.name))
		has_failed |= fails(report, finding);
	return json_object_set_new(report, "status", json_integer(has_failed));
}
