{{! The audit's report in JUnit XML, with a test suite for each image and a test case for each rule.
    src/markup/template.h explains the tags. Spaces indent the output, and tabs the template. }}

<?xml version="1.0" encoding="UTF-8"?>\n
<testsuites name="vitro audit"{{#totals}}{{>totals}}{{/totals}}>\n
{{#reports}}
  <testsuite name="vitro audit on {{image}}"{{#totals}}{{>totals}}{{/totals}}>\n
    <properties>\n
      <property name="verdict" value="{{verdict.name}}"/>\n
      <property name="command" value="{{command}}"/>\n
      <property name="engine" value="{{engine}}"/>\n
{{#gaps}}
      <property name="not_covered" value="{{why}}"/>\n
{{/gaps}}
{{#not_run.total}}
      <property name="files_not_run" value="{{.}}"/>\n
{{/not_run.total}}
    </properties>\n
{{#cases}}
    <testcase classname="{{image}}" name="{{id}}">{{>outcome}}</testcase>\n
{{/cases}}
  </testsuite>\n
{{/reports}}
</testsuites>\n

{{=totals}} tests="{{tests}}" failures="{{failures}}" errors="{{errors}}" skipped="{{skipped}}" time="{{time}}"{{/totals}}

{{=outcome}}
	{{?outcome.skipped}}
		<skipped message="not covered{{#skip_reasons}}; {{.}}{{/skip_reasons}}"/>
	{{/outcome.skipped}}
	{{?outcome.failed}}
		<failure type="{{severity.name}}" message="{{summary}}">{{>findings}}</failure>
	{{/outcome.failed}}
	{{?outcome.in_error}}
		<error type="{{severity.name}}" message="{{summary}}">{{>findings}}</error>
	{{/outcome.in_error}}
	{{?outcome.passed}}
		{{?is_tripped}}<system-out>{{>findings}}</system-out>{{/is_tripped}}
	{{/outcome.passed}}
{{/outcome}}

{{=findings}}
	{{#findings}}
		{{severity}}: {{#location}}{{.}}: {{/location}}{{message}}{{#origin}} ({{.}}){{/origin}}\n
		{{evidence|lines}}\n
		{{?added_text}}added text:\n{{added_text|lines}}\n{{/added_text}}
		hint: {{advice}}\n\n
	{{/findings}}
	{{#unlisted}}and {{.}} more\n{{/unlisted}}
{{/findings}}
