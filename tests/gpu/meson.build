# The test programs of this folder.
