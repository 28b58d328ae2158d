/* What a web application answers, and its source. */
#include "target.h"
#include "workflow/probe/web/parse/links.h"
#include "workflow/probe/web/parse/route_template.h"
#include "workflow/probe/web/parse/source.h"
#include "json/io.h"
#include "json/text.h"

static void responses(const struct input *in)
{
	const struct slice text = { in->bytes, in->size };
	AUTO_JSON json_t *document = json_read(in->bytes, in->size, 0, NULL);
	AUTO_FREE struct html_parser *parser = NULL;
	AUTO_LINKS struct links found = { 0 };

	REQUIRE(html_parser_new(&parser, NULL) == 0 && links_in_html(parser, text, &found) == 0);
	REQUIRE(links_in_script(text, &found) == 0 && links_in_json(document, &found) == 0);
	REQUIRE(links_in_openapi(document, &found) >= 0 && found.count <= LINKS_MAX_COUNT);
	for (size_t i = 0; i < found.count; i++)
		REQUIRE(strlen(found.items[i].url) <= LINKS_MAX_LENGTH &&
			http_method(slice_of(found.items[i].method)));
}

static int check_route(void *context, const struct source_route *route, const char *path)
{
	AUTO_FREE char *example = template_example(path);

	(void)context, (void)route;
	REQUIRE(path[0] == '/' && template_equals(path, path) && example && !strchr(example, '{'));
	return 0;
}

static void sources(const struct input *in)
{
	static const char *const paths[] = { "a.js", "b/index.js", "a.py", "b/urls.py" };
	AUTO_SOURCE struct source source = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		REQUIRE(source_add_file(&source, paths[i], (struct slice){ in->bytes, in->size }) ==
			0);
	REQUIRE(source_visit_routes(&source, check_route, NULL) == 0);
}

const struct fuzz_target web_targets[] = {
	{ "links", responses,
	  .seeds = SEEDS(
		  "<!-- <a href=x> --><A HREF='/a?b&amp;c&#47;'><base href=/b><script src=s>'<'</script>",
		  "<form method=post enctype=multipart/form-data><input name=a type=file>"
		  "<select name=s><option>x</select><button formaction=/b onclick=\"go('/c')\">",
		  "fetch(`${a}/b/${c}`, {method: 'PUT'}); x.open('POST', '/a/' + f(b).c + '/d'); /'/",
		  "{\"openapi\":\"3\",\"servers\":[{\"url\":\"http://a.test/v1/\"}],\"paths\":"
		  "{\"/a/{id}\":{\"put\":{\"parameters\":[{\"name\":\"id\",\"example\":\"x y\"},"
		  "{\"in\":\"body\",\"schema\":{\"properties\":{\"a\":{\"$ref\":\"#/paths\"}}}}]}}}}",
		  "{\"a\":[\"POST /b/:c\",\"http://d.test/\"]}") },
	{ "web-sources", sources,
	  .seeds = SEEDS(
		  "const b = require('./b'), r = express.Router(); import {c as d} from './a.js'\n"
		  "app.use('/x', b, r); r.route('/:id(\\d)').get(f); r.put(['/*'], f)\n"
		  "const {A, B: c} = process.env; process.env.C",
		  "from .a import (b as c)\nr = Blueprint(url_prefix='/p')\napp.mount('/m', c.r)\n"
		  "@r.route('/<int:a>', methods=['GET'])\nclass S(BaseSettings):\n  a: int\n"
		  "urlpatterns = [path('a/', include([re_path(r'^(?P<a>.)$', f)])), "
		  "path('', include('b.urls'))]; os.getenv('A')") },
	{ 0 },
};
