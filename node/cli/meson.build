node_sources += files(
)
