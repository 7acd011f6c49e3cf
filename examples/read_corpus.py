"""Reads a corpus with the tools that prepare training data: `pip install 'datatrove[io]' duckdb`."""

import duckdb
from datatrove.pipeline.readers import ParquetReader, WarcReader

for page in WarcReader("site/warc").run():
    print("HTML", page.metadata["url"], len(page.text))

for page in ParquetReader(".", glob_pattern="corpus.parquet", id_key="url").run():
    print("text", page.id, len(page.text))

query = "SELECT url, usage.ai_train FROM 'corpus.parquet'"
for url, consent in duckdb.execute(query).fetchall():
    print("allowed" if consent else "unstated", url)
