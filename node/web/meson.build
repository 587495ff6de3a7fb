node_sources += files(
  'metrics.c',
  'reading.c',
  'trend.c',
  'web.c',
)

# Each file of the page becomes a string literal, such as PAGE_INDEX_HTML.
page = configuration_data()
foreach name : ['icon.svg', 'index.html', 'status.css', 'status.js']
  text = import('fs').read('page' / name)
  page.set_quoted('PAGE_' + name.underscorify().to_upper(),
                  text.replace('\\', '\\\\').replace('\n', '\\n').replace('?', '\\?'))
endforeach
configure_file(output: 'page_files.h', configuration: page)
