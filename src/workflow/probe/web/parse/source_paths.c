/* Gives each route of the source its whole path, by following mounts from one file to another. */
#include "base/buffer.h"
#include "base/text/affix.h"
#include "workflow/probe/web/parse/route_template.h"
#include "workflow/probe/web/parse/source.h"

/* Routers can be mounted in a cycle, and many times at each level. */
#define MAX_DEPTH 8
#define MAX_STEPS 20000
#define NOWHERE SIZE_MAX

/* What a mount attaches: one router, or else each of a file's that is not mounted within it. */
struct target {
	size_t router;
	size_t file;
};

struct walk {
	struct source *source;
	struct target *targets; /* one for each mount */
	bool *is_nested;	/* one for each router */
	size_t steps;
	source_visitor *visit;
	void *context;
};

static const char *file_of(const struct source *source, size_t router)
{
	return source->files.items[source->routers[router].file];
}

static struct slice without_extension(struct slice path)
{
	const char *dot = path.size ? memrchr(path.at, '.', path.size) : NULL;

	return dot && slice_end(path) - dot <= 4 &&
			       !memchr(dot, '/', (size_t)(slice_end(path) - dot))
		       ? slice_between(path.at, dot)
		       : path;
}

static bool ends_with_components(struct slice path, struct slice end)
{
	return path.size >= end.size && memcmp(slice_end(path) - end.size, end.at, end.size) == 0 &&
	       (path.size == end.size || path.at[path.size - end.size - 1] == '/');
}

static bool is_module(const char *path, struct slice module)
{
	const struct slice stem = without_extension(slice_of(path));
	const char *slash = strrchr(path, '/');

	return ends_with_components(stem, module) ||
	       (slash && (starts_with(slash, "/index.") || starts_with(slash, "/__init__.")) &&
		ends_with_components(slice_between(path, slash), module));
}

/* Of several files that end with the module's path, the importer's nearest neighbour wins. */
static size_t find_file(const struct source *source, const char *importer, struct slice module)
{
	size_t found = NOWHERE, best = 0;

	for (size_t i = 0; i < source->files.count && module.size > 0; i++) {
		const char *path = source->files.items[i];
		size_t score = 1;

		if (path == importer || !is_module(path, module))
			continue;
		for (size_t at = 0; path[at] && path[at] == importer[at]; at++)
			score += path[at] == '/';
		if (score > best) {
			found = i;
			best = score;
		}
	}
	return found;
}

static size_t find_router(const struct source *source, size_t file, const char *name)
{
	for (size_t i = 0; i < source->router_count; i++)
		if (source->routers[i].file == file && strcmp(source->routers[i].name, name) == 0)
			return i;
	return NOWHERE;
}

static struct target resolve(const struct source *source, const struct source_mount *mount)
{
	const char *importer = file_of(source, mount->parent);
	struct slice module = slice_of(mount->child);
	const char *variable;
	size_t file;

	if (!mount->is_imported)
		return (struct target){ find_router(source, source->routers[mount->parent].file,
						    mount->child),
					NOWHERE };
	slice_skip_any(&module, "./@~");
	file = find_file(source, importer, without_extension(module));
	variable = memrchr(module.at, '/', module.size);
	if (file != NOWHERE || !variable)
		return (struct target){ NOWHERE, file };
	file = find_file(source, importer, slice_between(module.at, variable));
	return (struct target){ find_router(source, file, variable + 1), file };
}

static bool attaches(const struct walk *walk, size_t mount, size_t router)
{
	const struct target *target = &walk->targets[mount];

	if (target->router != NOWHERE)
		return target->router == router;
	return target->file == walk->source->routers[router].file && !walk->is_nested[router];
}

/* `path` is the route's path below `router`. */
static int climb(struct walk *walk, const struct source_route *route, size_t router,
		 const char *path, unsigned depth)
{
	struct source *source = walk->source;
	const bool keeps_slash = ends_with(file_of(source, router), ".py");
	const char *own = source->routers[router].prefix;
	AUTO_FREE char *whole = template_join(own ? own : "", path, keeps_slash);
	bool is_mounted = false;

	if (!whole)
		return -1;
	for (size_t i = 0; i < source->mount_count && depth < MAX_DEPTH; i++) {
		const struct source_mount *mount = &source->mounts[i];
		AUTO_FREE char *longer = NULL;

		if (mount->parent == router || !attaches(walk, i, router))
			continue;
		if (++walk->steps > MAX_STEPS) {
			source->is_cut = true;
			return 0;
		}
		is_mounted = true;
		longer = template_join(mount->prefix ? mount->prefix : "",
				       !own || (mount->prefix && mount->replaces_prefix) ? path
											 : whole,
				       keeps_slash);
		if (!longer)
			return -1;
		TRY(climb(walk, route, mount->parent, longer, depth + 1));
	}
	if (is_mounted)
		return 0;
	if (whole[0] != '/') {
		AUTO_FREE char *relative = take_pointer(&whole);

		whole = format_text("/%s", relative);
	}
	return whole ? walk->visit(walk->context, route, whole) : -1;
}

int source_visit_routes(struct source *source, source_visitor *visit, void *context)
{
	AUTO_FREE struct target *targets = calloc(source->mount_count + 1, sizeof(*targets));
	AUTO_FREE bool *is_nested = calloc(source->router_count + 1, sizeof(*is_nested));
	struct walk walk = { source, targets, is_nested, 0, visit, context };

	if (!targets || !is_nested)
		return -1;
	for (size_t i = 0; i < source->mount_count; i++) {
		targets[i] = resolve(source, &source->mounts[i]);
		if (targets[i].router != NOWHERE && !source->mounts[i].is_imported)
			is_nested[targets[i].router] = true;
	}
	for (size_t i = 0; i < source->route_count; i++)
		TRY(climb(&walk, &source->routes[i], source->routes[i].router,
			  source->routes[i].path, 0));
	return 0;
}
