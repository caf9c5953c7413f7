"""`minijvm view`: turns what `gc.recording` kept of a run into one page of HTML."""
