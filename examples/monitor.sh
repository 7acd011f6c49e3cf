test -d watched || fastcrawl run https://site.example/ --job watched --quiet
fastcrawl recrawl watched --all --quiet --on-change 'cat >> changes.jsonl'
