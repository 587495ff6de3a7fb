picketctl_sources = files(
  'alerts.c',
  'client.c',
  'export.c',
  'main.c',
  'recovery.c',
  'runners.c',
  'scan.c',
  'table.c',
  'views.c',
)
