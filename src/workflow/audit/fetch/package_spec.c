#include "workflow/audit/fetch/package_spec.h"

#include "base/text/ascii.h"
#include "base/text/set_text.h"
#include "workflow/audit/fetch/ecosystems.h"

void package_spec_release(struct package_spec *spec)
{
	free(spec->text);
	free(spec->name);
	free(spec->version);
	free(spec->file);
	*spec = (struct package_spec){ 0 };
}

static bool names_file(const struct ecosystem *ecosystem, const char *text)
{
	if (strstr(text, "://"))
		return false;
	for (const char *const *suffix = ecosystem->file_suffixes; *suffix; suffix++)
		if (ends_with(text, *suffix))
			return true;
	return false;
}

static size_t word_size(const struct ecosystem *ecosystem, const char *text)
{
	return is_one_of(*text, ALPHANUMERIC) ? strspn(text, ecosystem->name_letters) : 0;
}

/* Includes an npm scope, or the extras of a Python package. Returns 0 if there is no name. */
static size_t name_size(const struct ecosystem *ecosystem, const char *text)
{
	size_t size = word_size(ecosystem, text);

	if (ecosystem->manager == MANAGER_NPM && *text == '@') {
		const size_t scope = 1 + strspn(text + 1, ecosystem->name_letters);

		size = scope > 1 && text[scope] == '/' && text[scope + 1] != '.'
			       ? strspn(text + scope + 1, ecosystem->name_letters)
			       : 0;
		return size > 0 ? scope + 1 + size : 0;
	}
	if (ecosystem->manager == MANAGER_PIP && size > 0 && text[size] == '[') {
		const size_t end = size + 1 + strspn(text + size + 1, ALPHANUMERIC "._-,");

		return text[end] == ']' ? end + 1 : 0;
	}
	return size;
}

static int parse_name(struct package_spec *spec, const char *text, struct vitro_error *err)
{
	const struct ecosystem *ecosystem = spec->ecosystem;
	const size_t size = name_size(ecosystem, text);
	const char *version = starts_with(text + size, ecosystem->separator)
				      ? text + size + strlen(ecosystem->separator)
				      : NULL;

	if (is_one_of(*text, "./~"))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "'%.200s' is not a package file, whose name ends in %s",
					   text, ecosystem->file_suffixes[0]),
				 err, "audit a directory with --target and a command");
	if (size == 0 ||
	    (version ? !*version || version[strspn(version, ecosystem->version_letters)]
		     : text[size]))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%.200s' does not name a package",
					   spec->text),
				 err, "write it as %s", ecosystem->example);
	spec->name = strndup(text, size);
	return spec->name ? set_text(&spec->version, version, err) : error_no_memory(err);
}

int package_spec_parse(const char *text, struct package_spec *spec, struct vitro_error *err)
{
	const char *rest;

	spec->ecosystem = ecosystem_of(text);
	if (!spec->ecosystem)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%.200s' does not name a package", text),
			err,
			"write it as npm:NAME[@VERSION], pypi:NAME[==VERSION] or deb:NAME[=VERSION]");
	if (strlen(text) > MAX_PACKAGE_SPEC_LENGTH)
		return error_set(err, VITRO_E_TOO_LARGE, "a package's name is longer than %u bytes",
				 MAX_PACKAGE_SPEC_LENGTH);
	TRY(set_text(&spec->text, text, err));
	rest = text + strlen(spec->ecosystem->prefix);
	return names_file(spec->ecosystem, rest) ? set_text(&spec->file, rest, err)
						 : parse_name(spec, rest, err);
}
