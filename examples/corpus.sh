fastcrawl run https://site.example/ --job site --documents
fastcrawl export site --markdown --indexable -o corpus/
fastcrawl export site --text --metadata --indexable --lang en -o corpus.jsonl
