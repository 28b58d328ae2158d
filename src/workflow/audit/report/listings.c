#include "workflow/audit/report/listings.h"

#include <inttypes.h>
#include <string.h>

/* clang-format off */
const struct listing scripts_listing = { "package_scripts", "Packages that ran code", {
	{ "Package", "package" }, { "Phase", "phase" }, { "Script", "script" },
	{ "Command", "command" } } };

const struct listing differences_listing = { "differences", "Differences", {
	{ "New", "kind" }, { "Detail", "text" } } };

const struct listing not_run_listing = { "not_run", "Not run", {
	{ "What", "path" }, { "Why", "why" } } };

const struct listing report_listings[] = {
	{ "packages", "Packages", {
		{ "Package", "name" }, { "Version", "version" }, { "Manager", "manager" },
		{ "Change", "change" }, { "Declared", "declared" } } },
	{ "connections", "Connections", {
		{ "Host", "host" }, { "Port", "port" }, { "Protocol", "protocol" },
		{ "Allowed", "allowed" }, { "By", "command" } } },
	{ "lookups", "Name look-ups", {
		{ "Name", "name" }, { "Allowed", "allowed" }, { "Times", "count" },
		{ "By", "command" } } },
	{ "listeners", "Ports listened on", {
		{ "Address", "address" }, { "Port", "port" }, { "Protocol", "protocol" },
		{ "By", "command" } } },
	{ "escapes", "Attempts to reach outside", {
		{ "Call", "call" }, { "Detail", "detail" }, { "Times", "count" },
		{ "By", "command" } } },
	{ "missing_programs", "Programs not found", {
		{ "Program", "name" }, { "Declared in", "declared_by" }, { "By", "command" } } },
	{ "leftover_processes", "Processes left running", {
		{ "PID", "pid" }, { "Command", "argv" } } },
	{ "hardcoded_paths", "Hard-coded paths", {
		{ "File", "file" }, { "Line", "line" }, { "Path", "path" },
		{ "Suggestion", "suggestion" } } },
	{ "hidden_text", "Hidden text", {
		{ "File", "file" }, { "Line", "line" }, { "Hidden by", "kind" }, { "Text", "text" } } },
	{ "accepted", "Accepted findings", {
		{ "Rule", "rule" }, { "Finding", "message" }, { "Reason", "reason" } } },
	{ 0 },
};
/* clang-format on */

struct phrase listing_cell(const json_t *report, const json_t *row, const struct column *column)
{
	const char *key = column->key;
	const json_t *value = member(row, key);

	if (strcmp(key, "command") == 0 && json_is_integer(value)) {
		const json_t *by = json_array_get(member(report, "commands"), count_at(row, key));

		return phrase_of("%s", text_at(by, "path"));
	}
	if (strcmp(key, "host") == 0 && !json_is_string(value))
		return phrase_of("%s", text_at(row, "address"));
	if (strcmp(key, "version") == 0 && text_at(row, "previous_version")[0])
		return phrase_of("%s → %s", text_at(row, "previous_version"), text_at(row, key));
	if (strcmp(key, "declared") == 0 && json_is_true(value) && text_at(row, "declared_by")[0])
		return phrase_of("by %s", text_at(row, "declared_by"));
	if (strcmp(key, "package") == 0)
		return phrase_package(value);
	if (strcmp(key, "details") == 0)
		return phrase_change(row);
	if (json_is_boolean(value))
		return phrase_of("%s", json_is_true(value) ? "yes" : "no");
	if (json_is_number(value))
		return phrase_of("%" PRIu64, count_at(row, key));
	return json_is_array(value) ? phrase_argv(value) : phrase_of("%s", text_at(row, key));
}
