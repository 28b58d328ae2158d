#include "workflow/probe/web/parse/source.h"

#include "support/expect_list.h"
#include "workflow/probe/web/parse/route_template.h"

static int collect(void *list, const struct source_route *route, const char *path)
{
	return strlist_take(list,
			    format_text("%s:%s", route->method ? route->method : "ANY", path));
}

/* `files` has paths and texts in turn. */
static void expect_source(const char *const *files, const char *routes, const char *variables)
{
	AUTO_SOURCE struct source source = { 0 };
	AUTO_STRLIST struct strlist found = { 0 };

	for (; *files; files += 2)
		assert_int_equal(source_add_file(&source, files[0], slice_of(files[1])), 0);
	assert_int_equal(source_visit_routes(&source, collect, &found), 0);
	expect_list(&found, routes);
	expect_list(&source.variables, variables);
	assert_false(source.is_cut);
}

static void follows_express_routers_across_files(void **state)
{
	(void)state;
	expect_source(
		WORDS("app.js",
		      "const site = require('express')(), users = require('./routes/users');\n"
		      "import { shop as store } from './shop/index.js'\n"
		      "const v1 = express.Router(); v1.use('/users', check, users);\n"
		      "site.use('/v1', v1); site.use(['/shop', '/s'], store); site.use(require('./misc'))\n"
		      "site.get(['/', '/home'], f); site.get('env'); // site.get('/old', f)\n"
		      "axios.get('/remote', options); site.all(`/${x}`, f)",
		      "routes/users.js",
		      "const r = Router(); r.get('/', f); r.route('/:id(\\\\d+)').get(f).delete(f)",
		      "shop/index.js", "export const shop = Router(); shop.post('/buy/*', f)",
		      "misc.js", "module.exports = router => router.all('/ping', f)"),
		"GET:/ GET:/home GET:/v1/users GET:/v1/users/{id} DELETE:/v1/users/{id} "
		"POST:/shop/buy/{any} POST:/s/buy/{any} ANY:/ping",
		"");
}

static void follows_flask_blueprints(void **state)
{
	(void)state;
	expect_source(
		WORDS("site/__init__.py",
		      "\xef\xbb\xbf"
		      "from . import auth\r\nfrom .blog import (\r\n  other,\r\n  bp as blog)\r\n"
		      "def create():\r\n  app = Flask(__name__)\r\n"
		      "  app.register_blueprint(auth.bp)\r\n"
		      "  app.register_blueprint(blog, url_prefix='/new')\r\n"
		      "  app.add_url_rule('/', view_func=f)\r\n",
		      "site/auth.py",
		      "bp = flask.Blueprint('a', __name__, url_prefix='/auth')\n"
		      "'''\n@bp.route('/quoted')\n'''\n"
		      "@bp.route('/login', methods=('GET', 'POST'))\ndef f(): client.get('/x')",
		      "site/blog.py",
		      "bp = Blueprint('b', __name__, url_prefix='/old')\n"
		      "@bp.route('/')\n@bp.delete('/<int(min=1):id>')\ndef f(): pass"),
		"ANY:/ GET:/auth/login POST:/auth/login GET:/new/ DELETE:/new/{id}", "");
}

static void follows_fastapi_routers_and_mounts(void **state)
{
	(void)state;
	expect_source(
		WORDS("main.py",
		      ("from app.routers import items\napp = FastAPI()\nsub = FastAPI()\n"
		       "app.include_router(items.router, prefix='/v1')\n"
		       "app.include_router(router=items.router, prefix='/v2')\napp.mount('/sub', sub)\n"
		       "@sub.put(path='/{name:path}')\ndef f(): pass"),
		      "app/routers/items.py",
		      "router: APIRouter = APIRouter(prefix='/items')\n@router.get('')\ndef f(): pass"),
		"PUT:/sub/{name} GET:/v1/items GET:/v2/items", "");
}

static void follows_django_includes(void **state)
{
	(void)state;
	expect_source(
		WORDS("site/urls.py",
		      ("urlpatterns = [path('', home), path('polls/', include('polls.urls')),\n"
		       "  path('a/', include([path('b/', f)])), path('c', f)]"),
		      "polls/urls.py",
		      "urlpatterns = [path('', f), re_path(r'^(?P<year>[0-9]{4})/x\\.txt$', f)]"),
		"ANY:/ ANY:/a/b/ ANY:/c ANY:/polls/ ANY:/polls/{year}/x.txt", "");
}

static void ends_with_routers_that_mount_each_other(void **state)
{
	(void)state;
	expect_source(
		WORDS("a.js", "a = Router(); b = Router(); a.use(b); b.use(a); a.get('/x', f)"),
		"GET:/x", "");
}

static void finds_environment_variables(void **state)
{
	(void)state;
	expect_source(
		WORDS("a.js",
		      "process.env.A || process.env['B']; const { C, D: d, E = f(x, y) } = process.env;"
		      "process.env.hasOwnProperty(x); // process.env.NO",
		      "b.py",
		      "os.environ['F'], os.environ.get('G', 'no'), getenv('H'), env.bool('I'), config('no')\n"
		      "class S(BaseSettings):\n  db_url: str = f(\n  no=1)\n"
		      "  def f(self):\n    no: int\n  class Config:\n    env_prefix = 'app_'\nno: int"),
		"", "A B C D E F G H I APP_DB_URL");
}

static void compares_templates_by_their_shape(void **state)
{
	(void)state;
	assert_true(template_equals("/a/{id}/", "/a/{name}"));
	assert_false(template_equals("/a/{id}", "/a/new"));
	assert_true(template_matches("/a/{id}", "/a/7?x=/"));
	assert_false(template_matches("/a/{id}", "/a/7/b"));
	assert_true(template_ends_with("/v1/a/{id}", "/a/{n}"));
	assert_false(template_ends_with("/data", "/a"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_express_routers_across_files),
		cmocka_unit_test(follows_flask_blueprints),
		cmocka_unit_test(follows_fastapi_routers_and_mounts),
		cmocka_unit_test(follows_django_includes),
		cmocka_unit_test(ends_with_routers_that_mount_each_other),
		cmocka_unit_test(finds_environment_variables),
		cmocka_unit_test(compares_templates_by_their_shape),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
