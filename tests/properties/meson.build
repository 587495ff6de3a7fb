# The test programs of this folder.
programs += {'damage': files('damage.c', 'property.c')}
