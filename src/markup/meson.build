markup_sources = files(
  'page.c',
)
