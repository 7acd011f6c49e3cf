fastcrawl run https://site.example/ --job site --documents --purpose ai-train
fastcrawl export site --text --metadata --indexable --lang en -o corpus.parquet
fastcrawl export site --markdown --indexable -o corpus/
