/* Reads the hooks in a skill's front matter, or in a JSON file of an agent's settings. */
#include <yaml.h>

#include "base/dlopen.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "workflow/audit/skill/document.h"

/* libyaml takes quadratic time over deep nesting. */
#define MAX_YAML_SIZE (32U << 10)
#define MAX_DEPTH 32

#define OPTION_KEYS "type matcher once timeout async statusMessage model if name description shell"
#define NOT_COMMAND_KEYS "prompt url"

#define LIBYAML_FUNCTIONS(X)      \
	X(yaml_document_delete)   \
	X(yaml_parser_delete)     \
	X(yaml_parser_initialize) \
	X(yaml_parser_load)       \
	X(yaml_parser_set_input_string)

struct libyaml {
	LIBYAML_FUNCTIONS(DYNAMIC_POINTER)
};

struct reader {
	struct skill_document *document;
	size_t first_line;
	const yaml_node_t *nodes;
	bool *is_visited; /* so that aliases cannot multiply the work */
};

/* Where a node is: at the top, or below "hooks" with this event and this nearest key. */
struct place {
	bool is_in_hooks;
	const char *event;
	const char *key;
	unsigned depth;
};

static const char *scalar_text(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static int add_hook(const struct reader *reader, enum skill_item_kind kind, const yaml_node_t *node,
		    const char *event, const char *text)
{
	return skill_document_add(reader->document, kind,
				  reader->first_line + node->start_mark.line, slice_of(event),
				  slice_of(text));
}

static int visit(const struct reader *reader, int id, struct place place);

static int visit_pair(const struct reader *reader, const yaml_node_pair_t *pair, struct place place)
{
	const char *key = scalar_text(&reader->nodes[pair->key - 1]);

	if (strcmp(key, "<<") == 0)
		return visit(reader, pair->value, place);
	if (!place.is_in_hooks) {
		place.is_in_hooks = true;
		return strcmp(key, "hooks") == 0 ? visit(reader, pair->value, place) : 0;
	}
	if (place.event && matches_any_nocase(key, OPTION_KEYS))
		return 0;
	place.key = key;
	place.event = place.event ? place.event : key;
	return visit(reader, pair->value, place);
}

static int visit(const struct reader *reader, int id, struct place place)
{
	const yaml_node_t *node = &reader->nodes[id - 1];
	const char *text = scalar_text(node);
	bool *is_visited = &reader->is_visited[2 * (size_t)id + place.is_in_hooks];

	if (*is_visited)
		return 0;
	*is_visited = true;
	if (place.depth++ == MAX_DEPTH)
		return add_hook(reader, ITEM_OTHER_HOOK, node, place.event,
				"(nested too deeply to read)");
	if (node->type == YAML_SEQUENCE_NODE)
		for (const yaml_node_item_t *item = node->data.sequence.items.start;
		     item < node->data.sequence.items.top; item++)
			TRY(visit(reader, *item, place));
	if (node->type == YAML_MAPPING_NODE)
		for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
		     pair < node->data.mapping.pairs.top; pair++)
			TRY(visit_pair(reader, pair, place));
	if (!place.is_in_hooks || !*text || matches_any_nocase(text, "~ null false"))
		return 0;
	return add_hook(reader,
			matches_any_nocase(place.key, NOT_COMMAND_KEYS) ? ITEM_OTHER_HOOK
									: ITEM_HOOK,
			node, place.event, text);
}

static int read_nodes(struct reader reader, const yaml_document_t *parsed, struct slice yaml)
{
	const size_t count = (size_t)(parsed->nodes.top - parsed->nodes.start);
	AUTO_FREE bool *is_visited = calloc(2 * (count + 1), sizeof(bool));
	const bool has_escapes = slice_find(yaml, "\\u") || slice_find(yaml, "\\U");

	if (!is_visited)
		return -1;
	reader.nodes = parsed->nodes.start;
	reader.is_visited = is_visited;
	/* An escape in a quoted value reaches the agent as the character itself. */
	for (size_t i = 0; has_escapes && i < count; i++)
		TRY(find_invisible_text(reader.document, scalar_text(&reader.nodes[i]),
					reader.first_line + reader.nodes[i].start_mark.line, true));
	return count > 0 ? visit(&reader, 1, (struct place){ .key = "" }) : 0;
}

/* Returns 1 if `yaml` is valid, 0 if it is not, or -1 if memory runs out. */
static int parse(const struct libyaml *lib, struct reader reader, struct slice yaml)
{
	yaml_document_t parsed;
	yaml_parser_t parser;
	int status;

	if (yaml.size > MAX_YAML_SIZE)
		return 0;
	if (!lib->yaml_parser_initialize(&parser))
		return -1;
	lib->yaml_parser_set_input_string(&parser, (const unsigned char *)yaml.at, yaml.size);
	if (lib->yaml_parser_load(&parser, &parsed)) {
		status = read_nodes(reader, &parsed, yaml) < 0 ? -1 : 1;
		lib->yaml_document_delete(&parsed);
	} else {
		status = parser.error == YAML_MEMORY_ERROR ? -1 : 0;
	}
	lib->yaml_parser_delete(&parser);
	return status;
}

static bool starts_hooks(struct slice line)
{
	slice_skip_any(&line, " \t\"'{");
	if (!slice_skip(&line, "hooks"))
		return false;
	slice_skip_any(&line, " \t\"'");
	return slice_starts(line, ":");
}

/*
 * Agents forgive invalid YAML, such as a colon in a description. The hooks are then parsed by
 * themselves, and reported as they stand if that fails too.
 */
static int parse_hooks_alone(const struct libyaml *lib, struct reader reader, struct slice rest)
{
	struct slice hooks;
	int is_valid;

	for (; rest.size > 0 && !starts_hooks(rest); reader.first_line++)
		slice_split(&rest, '\n');
	if (rest.size == 0)
		return 0;
	hooks = rest;
	do
		slice_split(&rest, '\n');
	while (rest.size > 0 && is_one_of(*rest.at, WHITE_SPACE "#-"));
	hooks = slice_between(hooks.at, rest.at);
	TRY(is_valid = parse(lib, reader, hooks));
	return is_valid ? 0
			: skill_document_add(reader.document, ITEM_OTHER_HOOK, reader.first_line,
					     slice_of(NULL), slice_trim(hooks));
}

int read_hooks(struct skill_document *document, struct slice yaml, size_t first_line,
	       struct vitro_error *err)
{
	const struct reader reader = { .document = document, .first_line = first_line };
	struct libyaml lib;
	int status;

	TRY(dynamic_load("libyaml-0.so.2", LIBYAML_FUNCTIONS(DYNAMIC_NAME), &lib, err));
	status = parse(&lib, reader, yaml);
	if (status == 0)
		status = parse_hooks_alone(&lib, reader, yaml);
	return status < 0 ? error_no_memory(err) : 0;
}
