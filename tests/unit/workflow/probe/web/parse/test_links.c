#include "workflow/probe/web/parse/links.h"

#include "support/expect_list.h"
#include "json/io.h"
#include "json/text.h"

/* Each link reads METHOD:URL, followed by =ROUTE and <BODY if it has them. */
static void expect_links(const struct links *links, const char *expected)
{
	AUTO_STRLIST struct strlist texts = { 0 };

	for (size_t i = 0; i < links->count; i++) {
		const struct link *link = &links->items[i];

		strlist_take(&texts,
			     format_text("%s:%s%s%s%s%s", link->method, link->url,
					 link->route ? "=" : "", link->route ? link->route : "",
					 link->body ? "<" : "", link->body ? link->body : ""));
	}
	expect_list(&texts, expected);
}

static void read_html(struct slice html, struct links *links)
{
	AUTO_FREE struct html_parser *parser = NULL;

	assert_int_equal(html_parser_new(&parser, NULL), 0);
	assert_int_equal(links_in_html(parser, html, links), 0);
}

static void expect_html(const char *html, const char *expected)
{
	AUTO_LINKS struct links links = { 0 };

	read_html(slice_of(html), &links);
	expect_links(&links, expected);
	assert_false(links.is_cut);
}

static void expect_script(const char *script, const char *expected)
{
	AUTO_LINKS struct links links = { 0 };

	assert_int_equal(links_in_script(slice_of(script), &links), 0);
	expect_links(&links, expected);
}

/* Apostrophes stand for quotes. */
static void expect_json(const char *text, bool is_openapi, const char *expected)
{
	AUTO_LINKS struct links links = { 0 };
	AUTO_FREE char *json = strdup(text);
	AUTO_JSON json_t *document = NULL;

	for (char *at = json; (at = strchr(at, '\''));)
		*at = '"';
	document = json_read(json, strlen(json), 0, NULL);
	assert_non_null(document);
	assert_int_equal(links_in_openapi(document, &links), is_openapi);
	if (!is_openapi)
		assert_int_equal(links_in_json(document, &links), 0);
	expect_links(&links, expected);
}

static void finds_links_however_they_are_written(void **state)
{
	(void)state;
	expect_html(
		"<A HREF=/a>x</A><img alt='>' src = ' /b '/><a\nhref=\"/c?x&amp;y\"><a href=/a>",
		"GET:/a GET:/b GET:/c?x&y");
	expect_html("<!-- <a href=/a> --> 1 < 2 href=/b <p title='href=/d'><a href=#top>", "");
	expect_html("<script src=/a>s = '<a href=/b>'</SCRIPT><a href=/c>", "GET:/a GET:/c");
	expect_html("<meta http-equiv=Refresh content='0; URL=/a'><nav><b hx-delete=/b "
		    "onclick=\"location='/c'\"></html><a href=/d>",
		    "GET:/a DELETE:/b GET:/c GET:/d");
	expect_html("<meta charset=shift_jis>caf\xe9 \x81<a href=/a>", "GET:/a");
	expect_html("\xef\xbb\xbf<a href=/caf\xc3\xa9>", "GET:/caf\xc3\xa9");
}

static void reads_a_long_page_to_its_end(void **state)
{
	AUTO_BUFFER struct buffer page = { 0 };
	AUTO_LINKS struct links links = { 0 };

	(void)state;
	for (int i = 0; i < LINKS_MAX_COUNT; i++)
		buffer_printf(&page, "<div><script>go('</p>')</script>%c\xc3\xa9<a href='/%d'>", 0,
			      i);
	read_html((struct slice){ page.data, page.size }, &links);
	assert_int_equal(links.count, LINKS_MAX_COUNT);
	assert_false(links.is_cut);
	read_html(slice_of("<a href=/more>"), &links);
	assert_true(links.is_cut);
}

static void fills_in_forms(void **state)
{
	(void)state;
	expect_html(
		"<form method=post action=/in><input type=hidden name=t value='a b'>"
		"<table><tr><td><input name=user_email><input type=password name=p>"
		"<input type=radio name=r value=1><input type=radio name=r value=2>"
		"<input name=off disabled><input type=number name=n min=18></table>"
		"<select name=s><option value=''>Choose<option>x<option>y</select>"
		"<button name=go value=1>Go</button><button name=no>No</button></form>"
		"<input name=outside>",
		"POST:/in<t=a%20b&user_email=test%40example.com&p=Probe-test-7391&r=1&n=18&s=x&go=1");
	expect_html("<form action='/find?old'><input name=q></form><form method=POST>"
		    "<textarea name=a></textarea><button formaction=/b>",
		    "GET:/find?q=test POST:<a=test POST:/b<a=test");
}

static void leaves_out_only_the_form_that_is_too_large(void **state)
{
	AUTO_FREE char *page =
		format_text("<form method=post><input name=a value=%0*d></form><form action=/b>",
			    LINKS_MAX_BODY, 0);
	AUTO_LINKS struct links links = { 0 };

	(void)state;
	read_html(slice_of(page), &links);
	expect_links(&links, "GET:/b");
	assert_true(links.is_cut);
}

static void sends_a_file_as_a_part(void **state)
{
	AUTO_LINKS struct links links = { 0 };

	(void)state;
	read_html(
		slice_of("<form method=post enctype=multipart/form-data><input type=file name=f>"),
		&links);
	assert_non_null(strstr(links.items[0].type, "boundary="));
	assert_non_null(strstr(links.items[0].body, "name=\"f\"; filename=\"test.txt\"\r\n"));
}

static void finds_the_requests_of_a_script(void **state)
{
	(void)state;
	expect_script(
		"fetch('/a'); fetch(`/b/${x.id}/c`, {headers: {}, method: 'put'}); api.post(\"/d\")",
		"GET:/a PUT:/b/1/c=/b/{id}/c POST:/d");
	expect_script("x.open('DELETE', '/a/' + f(y).id + '/b'); $.ajax({url: '/c', type: 'POST'})",
		      "DELETE:/a/1/b=/a/{id}/b POST:/c");
	expect_script("fetch(BASE + '/a'); fetch(`${BASE}/b`); fetch('c.json'); map.get('d')",
		      "GET:/a GET:/b GET:c.json");
	expect_script("// '/a'\n/* '/b' */ s.replace(/['\"]/g, '/'); n = a / 2 + ' /c'; go('/d')",
		      "GET:/d");
}

static void finds_paths_in_json(void **state)
{
	(void)state;
	expect_json(
		"{'next':'/a?p=2','l':[{'href':'http://x.test/b'},'POST /c/:id'],'/d':'/ e','n':'1/2'}",
		false, "GET:/a?p=2 GET:http://x.test/b POST:/c/1=/c/{id} GET:/d");
}

static void makes_a_request_of_each_operation(void **state)
{
	(void)state;
	expect_json(
		"{'swagger':'2.0','basePath':'/v2/','paths':{'/a':{'get':{},'post':{'parameters':"
		"[{'in':'body','schema':{'type':'array','items':{'type':'integer'}}}]}}}}",
		true, "GET:/v2/a=/v2/a POST:/v2/a=/v2/a<[1]");
	expect_json(
		"{'openapi':'3','servers':[{'url':'https://x.test/api'}],'paths':{'/{a}/{b}/{c}':{"
		"'parameters':[{'name':'a','schema':{'default':'x'}}],'get':{'parameters':["
		"{'name':'b','example':'../y'},{'name':'q','in':'query','required':true}]}}}}",
		true, "GET:/api/x/..%2Fy/1?q=test=/api/{a}/{b}/{c}");
	expect_json(
		"{'openapi':'3','s':{'loop':{'$ref':'#/s/loop'},'a':{'properties':{'on':{'type':'boolean'},"
		"'day':{'format':'date'},'x':{'readOnly':true}}}},'paths':{'/a':{'put':{'requestBody':"
		"{'content':{'application/json':{'schema':{'$ref':'#/s/a'}}}}}}}}",
		true, "PUT:/a=/a<{\"on\":true,\"day\":\"2024-01-15\"}");
	expect_json("{'openapi':1,'servers':3,'paths':{'/{':{'get':1},'x':{'get':1},'/n':null}}",
		    true, "GET:/1=/{");
}

static void ends_with_a_schema_that_contains_itself(void **state)
{
	(void)state;
	expect_json(
		"{'openapi':'3','a':{'allOf':[{'$ref':'#/a'}]},'paths':{'/a':{'put':{'requestBody':"
		"{'content':{'application/json':{'schema':{'$ref':'#/a'}}}}}}}}",
		true, "PUT:/a=/a<null");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_links_however_they_are_written),
		cmocka_unit_test(reads_a_long_page_to_its_end),
		cmocka_unit_test(fills_in_forms),
		cmocka_unit_test(leaves_out_only_the_form_that_is_too_large),
		cmocka_unit_test(sends_a_file_as_a_part),
		cmocka_unit_test(finds_the_requests_of_a_script),
		cmocka_unit_test(finds_paths_in_json),
		cmocka_unit_test(makes_a_request_of_each_operation),
		cmocka_unit_test(ends_with_a_schema_that_contains_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
