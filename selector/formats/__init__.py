"""The fields' own files, each described by features, a graph and a picture."""
