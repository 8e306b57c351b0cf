"""The format of a step as a model reads and writes it: fixed strings, schemas, parsing and cutting."""
