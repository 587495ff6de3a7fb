# The test programs of this folder.
programs += {'filters': files('filters.c')}
