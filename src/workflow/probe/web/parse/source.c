/* Reads the declarations in one source file. source_paths.c links them across files. */
#include "workflow/probe/web/parse/source.h"

#include "base/buffer.h"
#include "base/text/glob.h"
#include "workflow/probe/web/parse/links.h"
#include "workflow/probe/web/parse/route_template.h"
#include "json/text.h"

#define MAX_NAME_LENGTH 512
#define MAX_ITEMS_IN_LIST 64
#define MAX_INLINE_INCLUDES 8
#define URL_PATTERNS "urlpatterns"
#define NO_ROUTER SIZE_MAX

struct reader {
	struct source *source;
	struct tokens tokens;
	size_t first_router; /* of this file */
	json_t *imports;     /* the module that each imported name stands for */
	bool has_failed;
	/* The calls of Django's include([...]) that are open: where each ends, and its router. */
	struct {
		size_t end;
		size_t router;
	} includes[MAX_INLINE_INCLUDES];
	size_t depth;
};

#define IS(at, words) token_is(&reader->tokens, at, words)
#define KIND(at) token_kind(&reader->tokens, at)
#define TEXT(at) token_text(&reader->tokens, at)

void source_release(struct source *source)
{
	for (size_t i = 0; i < source->router_count; i++) {
		free(source->routers[i].name);
		free(source->routers[i].prefix);
	}
	for (size_t i = 0; i < source->route_count; i++)
		free(source->routes[i].path);
	for (size_t i = 0; i < source->mount_count; i++) {
		free(source->mounts[i].prefix);
		free(source->mounts[i].child);
	}
	free(source->routers);
	free(source->routes);
	free(source->mounts);
	strlist_release(&source->files);
	strlist_release(&source->variables);
	*source = (struct source){ 0 };
}

bool is_source_file(const char *path)
{
	return matches_any_nocase(path, "*.py *.js *.mjs *.cjs *.ts *.mts *.cts") &&
	       !matches_any_nocase(path,
				   "*.min.js *.d.ts *.test.?s *.spec.?s test_*.py */test_*.py "
				   "*_test.py tests.py */tests.py");
}

/* Notes a failed allocation, so that the callers need not each check. */
static void *checked(struct reader *reader, void *allocation)
{
	reader->has_failed |= !allocation;
	return allocation;
}

static char *copy_token(struct reader *reader, size_t at)
{
	const struct slice text = TEXT(at);

	return checked(reader,
		       strndup(text.at, text.size < MAX_NAME_LENGTH ? text.size : MAX_NAME_LENGTH));
}

/* Returns NULL unless the token is a whole path: a string that is not computed. */
static char *copy_path(struct reader *reader, size_t at)
{
	if (KIND(at) != TOKEN_STRING || !IS(at + 1, ", ) ]") || TEXT(at).size > MAX_NAME_LENGTH ||
	    slice_find(TEXT(at), "${"))
		return NULL;
	return checked(reader, template_from_pattern(TEXT(at)));
}

static bool has_room(struct reader *reader, size_t count)
{
	reader->source->is_cut |= count == SOURCE_MAX_ITEMS;
	return count < SOURCE_MAX_ITEMS && !reader->has_failed;
}

static size_t find_router(const struct reader *reader, struct slice name)
{
	for (size_t i = reader->first_router; i < reader->source->router_count; i++)
		if (slice_is(name, reader->source->routers[i].name))
			return i;
	return NO_ROUTER;
}

static size_t ensure_router(struct reader *reader, struct slice name)
{
	struct source *source = reader->source;
	const size_t known = find_router(reader, name);
	AUTO_FREE char *copy = NULL;
	struct source_router *router;

	if (known != NO_ROUTER || name.size > MAX_NAME_LENGTH ||
	    !has_room(reader, source->router_count))
		return known;
	if (!(copy = checked(reader, strndup(name.at, name.size))) ||
	    !(router = checked(reader, ARRAY_ADD(source->routers, source->router_count))))
		return NO_ROUTER;
	*router = (struct source_router){ source->files.count - 1, take_pointer(&copy), NULL };
	return source->router_count - 1;
}

static void add_route(struct reader *reader, size_t router, const char *method, size_t path_at)
{
	struct source *source = reader->source;
	AUTO_FREE char *path = copy_path(reader, path_at);
	struct source_route *route;

	if (path && router != NO_ROUTER && has_room(reader, source->route_count) &&
	    (route = checked(reader, ARRAY_ADD(source->routes, source->route_count))))
		*route = (struct source_route){ router, method, take_pointer(&path) };
}

/* Takes ownership of the mount's strings. */
static void add_mount(struct reader *reader, struct source_mount mount)
{
	struct source *source = reader->source;
	struct source_mount *added;

	if (mount.child && mount.parent != NO_ROUTER && has_room(reader, source->mount_count) &&
	    (added = checked(reader, ARRAY_ADD(source->mounts, source->mount_count)))) {
		*added = mount;
		return;
	}
	free(mount.prefix);
	free(mount.child);
}

/* Joins a dotted name with slashes, and moves past it. */
static char *take_dotted(struct reader *reader, size_t *at, const char *first)
{
	AUTO_BUFFER struct buffer name = { 0 };
	int status = buffer_printf(&name, "%s", first);

	for (; IS(*at, ".") && KIND(*at + 1) == TOKEN_NAME && !IS(*at + 1, "import") &&
	       name.size < MAX_NAME_LENGTH && status >= 0;
	     *at += 2)
		status = buffer_printf(&name, "/%.*s", (int)TEXT(*at + 1).size, TEXT(*at + 1).at);
	return checked(reader, status < 0 ? NULL : take_pointer(&name.data));
}

/* Mounts what the expression at `at` names: a variable, an imported name, or a module. */
static void mount_expression(struct reader *reader, struct source_mount mount, size_t at)
{
	const bool is_module = IS(at, "require") || KIND(at) == TOKEN_STRING;
	AUTO_FREE char *first = copy_token(reader, IS(at, "require") ? at + 2 : at);
	const char *module =
		first ? json_string_value(json_object_get(reader->imports, first)) : NULL;

	for (char *dot = first; KIND(at) == TOKEN_STRING && dot && (dot = strchr(dot, '.'));)
		*dot = '/';
	at++;
	mount.is_imported = is_module || module;
	if (first)
		mount.child = take_dotted(reader, &at, module && !is_module ? module : first);
	add_mount(reader, mount);
}

/* Takes ownership of `module`. */
static void bind_name(struct reader *reader, size_t at, char *module)
{
	AUTO_FREE char *own = module;
	AUTO_FREE char *name = copy_token(reader, at);

	if (KIND(at) == TOKEN_NAME && name && checked(reader, own))
		reader->has_failed |=
			json_object_set_new_nocheck(reader->imports, name, json_text(own)) < 0;
}

/* ---- Python ---- */

/* from package.module import one, two as other */
static void read_python_import(struct reader *reader, size_t at)
{
	AUTO_FREE char *first = NULL, *module = NULL;

	for (at++; IS(at, "."); at++)
		;
	first = IS(at, "import") ? checked(reader, strdup(".")) : copy_token(reader, at++);
	module = first ? take_dotted(reader, &at, first) : NULL;
	if (!module || !IS(at, "import"))
		return;
	at += IS(at + 1, "(");
	do {
		const struct slice name = TEXT(++at);

		at += IS(at + 1, "as") ? 2 : 0;
		bind_name(reader, at, format_text("%s/%.*s", module, (int)name.size, name.at));
	} while (IS(++at, ",") && KIND(at + 1) == TOKEN_NAME);
}

static size_t find_argument(const struct reader *reader, size_t open, const char *keyword)
{
	const size_t named = token_keyword(&reader->tokens, open, keyword);

	return named != NO_TOKEN ? named : open + 1;
}

/* `at` is the constructor in: name = flask.Blueprint(..., url_prefix="/x") */
static void read_python_router(struct reader *reader, size_t at)
{
	size_t name = at - (IS(at - 1, ".") ? 4 : 2);
	size_t router;

	if (!IS(name + 1, "="))
		return;
	router = ensure_router(
		reader,
		TEXT(IS(name - 1, ":") && IS(name, "Blueprint APIRouter") ? name - 2 : name));
	if (router != NO_ROUTER && !reader->source->routers[router].prefix)
		reader->source->routers[router].prefix = copy_path(
			reader, token_keyword(&reader->tokens, at + 1,
					      IS(at, "Blueprint") ? "url_prefix" : "prefix"));
}

/* `at` is the function in: router.route("/x", methods=["GET", "POST"]) */
static void read_python_route(struct reader *reader, size_t at)
{
	const size_t path =
		find_argument(reader, at + 1, IS(at, "route add_url_rule") ? "rule" : "path");
	const size_t list = token_keyword(&reader->tokens, at + 1, "methods");
	const char *method = http_method(TEXT(at));
	size_t router;

	if (TEXT(path).size > 0 && !slice_starts(TEXT(path), "/"))
		return;
	router = ensure_router(reader, TEXT(at - 2));
	if (!IS(list, "[ ( {")) {
		add_route(reader, router, method || !IS(at, "route") ? method : "GET", path);
		return;
	}
	for (size_t i = list + 1; KIND(i) == TOKEN_STRING; i += IS(i + 1, ",") ? 2 : 1)
		if (http_method(TEXT(i)))
			add_route(reader, router, http_method(TEXT(i)), path);
}

static void read_python_mount(struct reader *reader, size_t at)
{
	const bool is_blueprint = IS(at, "register_blueprint");
	const size_t prefix = IS(at, "mount")
				      ? at + 2
				      : token_keyword(&reader->tokens, at + 1,
						      is_blueprint ? "url_prefix" : "prefix");
	const struct source_mount mount = { .parent = ensure_router(reader, TEXT(at - 2)),
					    .prefix = copy_path(reader, prefix),
					    .replaces_prefix = is_blueprint };
	const size_t child = IS(at, "mount") ? token_argument(&reader->tokens, at + 1, 1) : at + 2;

	mount_expression(reader, mount, IS(child + 1, "=") ? child + 2 : child);
}

/* `at` is the function in: path("x/", view), or path("x/", include(...)) */
static void read_django_path(struct reader *reader, size_t at)
{
	const size_t view = token_argument(&reader->tokens, at + 1, 1);
	const size_t child = view + 2 + IS(view + 2, "(");
	struct source_mount mount = { 0 };

	while (reader->depth > 0 && at >= reader->includes[reader->depth - 1].end)
		reader->depth--;
	mount.parent = reader->depth > 0 ? reader->includes[reader->depth - 1].router
					 : ensure_router(reader, slice_of(URL_PATTERNS));
	if (!IS(view, "include")) {
		add_route(reader, mount.parent, NULL, at + 2);
		return;
	}
	mount.prefix = copy_path(reader, at + 2);
	if (!IS(child, "[") || reader->depth == MAX_INLINE_INCLUDES) {
		mount_expression(reader, mount, child);
		return;
	}
	mount.child = checked(reader, format_text("%zu", child));
	reader->includes[reader->depth].end = token_skip(&reader->tokens, child);
	reader->includes[reader->depth++].router =
		ensure_router(reader, slice_of(mount.child ? mount.child : ""));
	add_mount(reader, mount);
}

static void read_python(struct reader *reader, size_t at, bool has_url_patterns)
{
	if (IS(at, "from") && reader->tokens.items[at].starts_line)
		read_python_import(reader, at);
	if (!IS(at + 1, "("))
		return;
	if (IS(at, "Flask Blueprint FastAPI APIRouter"))
		read_python_router(reader, at);
	else if (!IS(at - 1, ".") && IS(at, "path re_path url") && has_url_patterns)
		read_django_path(reader, at);
	else if (!IS(at - 1, "."))
		return;
	else if ((IS(at - 3, "@") && IS(at, "route api_route get post put patch delete")) ||
		 IS(at, "add_url_rule add_api_route"))
		read_python_route(reader, at);
	else if (IS(at, "register_blueprint include_router mount"))
		read_python_mount(reader, at);
}

/* ---- JavaScript ---- */

/* `at` is the module's string, after `const names = require(` or `import names from`. */
static void read_javascript_import(struct reader *reader, size_t at)
{
	const size_t last = at - (IS(at - 1, "from") ? 2 : 4);

	for (size_t name = last; last - name < MAX_ITEMS_IN_LIST &&
				 (KIND(name) == TOKEN_NAME || IS(name, "{ } , : *")) &&
				 !IS(name, "const let var import");
	     name--) {
		bind_name(reader, name, copy_token(reader, at));
		if (!IS(at - 1, "from") && !IS(last, "}"))
			break;
	}
}

/* `at` is the name in: name = express(), name = express.Router(), name = require("express")() */
static bool makes_router(const struct reader *reader, size_t at)
{
	size_t value = at + 2 + IS(at + 2, "new");

	if (!IS(at + 1, "="))
		return false;
	if (IS(value, "require") && slice_is(TEXT(value + 2), "express"))
		value += 3;
	else if (!IS(value, "express Router"))
		return false;
	return IS(value + 1, "(") || IS(value + 2, "Router");
}

/* A router may also be a parameter or an import, which only its name gives away. */
static size_t find_javascript_router(struct reader *reader, size_t at)
{
	AUTO_FREE char *name = copy_token(reader, at);

	if (name && matches_any_nocase(name, "app *router fastify"))
		return ensure_router(reader, TEXT(at));
	return find_router(reader, TEXT(at));
}

/* The path may be one string or an array of them. */
static void add_javascript_routes(struct reader *reader, size_t router, size_t verb, size_t path)
{
	const bool is_array = IS(path, "[");

	for (path += is_array; slice_starts(TEXT(path), "/") || slice_starts(TEXT(path), "*");
	     path += 2) {
		add_route(reader, router, http_method(TEXT(verb)), path);
		if (!is_array || !IS(path + 1, ","))
			break;
	}
}

/* `at` is the function in: router.use("/x", middleware, other). There may be several paths. */
static void read_javascript_use(struct reader *reader, size_t router, size_t at)
{
	const size_t first = at + 2 + IS(at + 2, "[");

	for (size_t i = 0, child; i < MAX_ITEMS_IN_LIST; i++) {
		if ((child = token_argument(&reader->tokens, at + 1, i)) == NO_TOKEN)
			break;
		for (size_t path = first;
		     KIND(child) == TOKEN_NAME && path - first < MAX_ITEMS_IN_LIST; path += 2) {
			const struct source_mount mount = { .parent = router,
							    .prefix = copy_path(reader, path) };

			mount_expression(reader, mount, child);
			if (KIND(path + 2) != TOKEN_STRING || !IS(path + 1, ","))
				break;
		}
	}
}

static void read_javascript(struct reader *reader, size_t at)
{
	size_t router;

	if (KIND(at) == TOKEN_STRING &&
	    (IS(at - 1, "from") || (IS(at - 2, "require") && IS(at - 3, "="))))
		read_javascript_import(reader, at);
	if (KIND(at) == TOKEN_NAME && makes_router(reader, at))
		ensure_router(reader, TEXT(IS(at - 1, ":") ? at - 2 : at));
	if (!IS(at - 1, ".") || !IS(at + 1, "(") ||
	    !IS(at, "use route all get post put patch delete") ||
	    (router = find_javascript_router(reader, at - 2)) == NO_ROUTER)
		return;
	if (IS(at, "use"))
		read_javascript_use(reader, router, at);
	else if (!IS(at, "route") && token_argument(&reader->tokens, at + 1, 1) != NO_TOKEN)
		add_javascript_routes(reader, router, at, at + 2);
	for (size_t dot = token_skip(&reader->tokens, at + 1);
	     IS(at, "route") && IS(dot, ".") && IS(dot + 1, "all get post put patch delete");
	     dot = token_skip(&reader->tokens, dot + 2))
		add_javascript_routes(reader, router, dot + 1, at + 2);
}

static void reader_release(struct reader *reader)
{
	code_tokens_release(&reader->tokens);
	json_decref(reader->imports);
}

int source_add_file(struct source *source, const char *path, struct slice text)
{
	const bool is_python = matches_any_nocase(path, "*.py");
	const bool has_url_patterns = slice_find(text, URL_PATTERNS);
	AUTO(reader_release)
	struct reader reader = { .source = source,
				 .first_router = source->router_count,
				 .imports = json_object() };

	if (!reader.imports)
		return -1;
	TRY(strlist_add(&source->files, path));
	TRY(code_tokens_split(&reader.tokens, text,
			      is_python ? LANGUAGE_PYTHON : LANGUAGE_JAVASCRIPT));
	source->is_cut |= reader.tokens.is_cut;
	for (size_t at = 0; at < reader.tokens.count && !reader.has_failed; at++)
		if (is_python)
			read_python(&reader, at, has_url_patterns);
		else
			read_javascript(&reader, at);
	return reader.has_failed ? -1 : source_add_variables(source, &reader.tokens);
}
