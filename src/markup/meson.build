markup_sources = files(
  'page.c',
  'template.c',
)
