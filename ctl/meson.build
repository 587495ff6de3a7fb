picketctl_sources = files(
  'client.c',
  'main.c',
  'runners.c',
  'table.c',
  'views.c',
)
