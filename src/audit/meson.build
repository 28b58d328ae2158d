audit_sources = files(
  'rules.c',
)
