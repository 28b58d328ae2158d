#include "workflow/probe/explore/links.h"

#include "support/expect_list.h"

static void expect_html(const char *html, const char *expected)
{
	AUTO_STRLIST struct strlist links = { 0 };

	assert_int_equal(links_in_html(html, &links), 0);
	expect_list(&links, expected);
}

/* Apostrophes stand for quotes. NULL expects that it is no such document. */
static void expect_routes(const char *document, const char *expected)
{
	AUTO_STRLIST struct strlist links = { 0 };
	AUTO_FREE char *json = strdup(document);

	for (char *at = json; (at = strchr(at, '\''));)
		*at = '"';
	assert_int_equal(links_in_openapi(json, strlen(json), &links), expected != NULL);
	expect_list(&links, expected ? expected : "");
}

static void finds_links_however_they_are_written(void **state)
{
	(void)state;
	expect_html(
		"<A HREF=/a>x</A><img alt='>' src = ' /b '/><a\nhref=\"/c?x&amp;y\"><a href=/a>",
		"/a /b /c?x&y");
	expect_html("<!-- <a href=/a> --> 1 < 2 href=/b <p data-href=/c title='href=/d'>", "");
	expect_html("<script src=/a>s = '<a href=/b>'</SCRIPT><a href=/c>", "/a /c");
}

static void ends_with_a_page_that_is_cut_anywhere(void **state)
{
	static const char page[] = "<!--x--><a = b href = \"/&amp;\" / c='d'><script>x</script>";

	(void)state;
	for (size_t size = 0; size < sizeof(page); size++) {
		AUTO_STRLIST struct strlist links = { 0 };
		AUTO_FREE char *start = strndup(page, size);

		assert_int_equal(links_in_html(start, &links), 0);
		assert_in_range(links.count, 0, 1);
	}
}

static void finds_get_routes(void **state)
{
	(void)state;
	expect_routes(
		"{'swagger':'2.0','basePath':'/v2/','paths':{'/a':{'get':{}},'/b':{'post':{}}}}",
		"/v2/a");
	expect_routes(
		"{'openapi':'3','servers':[{'url':'https://x.test/api'}],'paths':{'/{a}/{b}/{c}':{"
		"'parameters':[{'name':'a','schema':{'default':'x'}}],"
		"'get':{'parameters':[{'name':'b','example':'../y'}]}}}}",
		"/api/x/1/1");
	expect_routes("{'openapi':1,'servers':3,'paths':{'/{':{'get':1},'x':{'get':1},'/n':null}}",
		      "/1");
	expect_routes("{'paths':{'/a':{'get':{}}}}", NULL);
	expect_routes("<html>", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_links_however_they_are_written),
		cmocka_unit_test(ends_with_a_page_that_is_cut_anywhere),
		cmocka_unit_test(finds_get_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
