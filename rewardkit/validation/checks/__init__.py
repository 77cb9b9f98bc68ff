"""One module for each question that an audit answers. None of them calls a judge."""
