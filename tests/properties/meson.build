# The test programs of this folder.
property = files('property.c')
programs += {
  'damage': property + files('damage.c'),
  'delivery': property + files('delivery/exchange.c', 'delivery/main.c'),
  'engine': property + files('engine/flows.c', 'engine/main.c', 'engine/naive.c', 'engine/rules.c', 'engine/spelling.c'),
  'text': property + files('text.c'),
}
