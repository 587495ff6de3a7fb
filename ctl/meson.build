picketctl_sources = files(
  'client.c',
  'export.c',
  'main.c',
  'recovery.c',
  'runners.c',
  'table.c',
  'views.c',
)
