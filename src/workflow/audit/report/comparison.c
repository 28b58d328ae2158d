#include "workflow/audit/report/comparison.h"

#include "json/text.h"

enum { MAX_UNCOUNTED = 5 };

static const struct {
	const char *list;
	const char *kind;
} names[] = {
	{ "compared.new_hosts", "hosts" },
	{ "compared.new_programs", "programs" },
	{ "compared.new_packages", "packages" },
};

static json_t *with_row(json_t *rows, const char *kind, struct phrase text)
{
	return json_with_item(rows, json_pack("{ss ss}", "kind", kind, "text", text.text));
}

static struct phrase join(const json_t *list)
{
	struct phrase joined = { "" };

	if (json_array_size(list) > MAX_UNCOUNTED)
		phrase_add(&joined, "%zu in all: ", json_array_size(list));
	FOR_EACH (name, list)
		if (json_is_string(name))
			phrase_add(&joined, "%s%s", name_at ? ", " : "", json_string_value(name));
	return joined;
}

json_t *list_differences(const json_t *report)
{
	json_t *rows = json_array();

	FOR_EACH (finding, member(report, "new_findings")) {
		const struct phrase origin = phrase_origin(finding);

		rows = with_row(rows, text_at(finding, "severity"),
				phrase_of("%s%s%s", origin.text, origin.text[0] ? ": " : "",
					  text_at(finding, "message")));
	}
	FOR_EACH (script, member(report, "compared.new_scripts"))
		rows = with_row(rows, "script",
				phrase_of("%s: %s", phrase_origin(script).text,
					  text_at(script, "command")));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (total_of(report, names[i].list) > 0)
			rows = with_row(rows, names[i].kind, join(member(report, names[i].list)));
	return json_pack("{so}", "differences", rows);
}

struct phrase comparison_title(const json_t *report)
{
	size_t count = total_of(report, "new_findings") + total_of(report, "compared.new_scripts");

	if (!member(report, "compared"))
		return (struct phrase){ "" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		count += total_of(report, names[i].list);
	return phrase_of("%s since", count > 0 ? "New" : "Nothing new");
}
