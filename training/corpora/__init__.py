"""Reading users' corpora: JSON Lines, CSV and TSV, folders of saved pages, and WARC."""
