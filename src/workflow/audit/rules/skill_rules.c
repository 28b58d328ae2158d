/* Evaluates the rules about an agent skill's hooks and hidden text. */
#include "workflow/audit/rules/evaluate.h"

static int check_item(struct findings *findings, const char *file, const struct skill_item *item)
{
	struct finding finding = { .subject = item->text,
				   .file = file,
				   .line = (json_int_t)item->line };

	if (item->kind == ITEM_HOOK || item->kind == ITEM_OTHER_HOOK) {
		finding.rule = RULE_SKILL_HOOK;
		return findings_add(findings, finding, "%s has a %s%shook: %s", file, item->label,
				    *item->label ? " " : "", item->text);
	}
	if (!is_reported_hidden_text(file, item))
		return 0;
	finding.rule = item->kind == ITEM_INVISIBLE ? RULE_INVISIBLE_TEXT : RULE_HIDDEN_TEXT;
	return findings_add(findings, finding, "%s hides text with %s: %s", file, item->label,
			    item->text);
}

int evaluate_skill_rules(struct findings *findings)
{
	const struct skill *skill = &findings->observed->skill;

	for (size_t i = 0; i < skill->document_count; i++)
		for (size_t j = 0; j < skill->documents[i].count; j++)
			TRY(check_item(findings, skill->documents[i].file,
				       &skill->documents[i].items[j]));
	return 0;
}
