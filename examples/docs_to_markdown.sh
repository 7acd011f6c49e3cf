fastcrawl run http://127.0.0.1:8000/ --job docs --rate inf --exclude '/_(sources|downloads)/|/genindex'
fastcrawl export docs --markdown --status 200 -o docs.jsonl
