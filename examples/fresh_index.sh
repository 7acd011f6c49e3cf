set -e
if [ -e exported-at ]; then
    fastcrawl recrawl docs --all --no-strict
    fastcrawl export docs --chunks --since "$(cat exported-at)" -o "chunks-$(date +%s%3N).jsonl"
else
    fastcrawl run https://site.example/ --job docs --no-strict
    fastcrawl export docs --chunks -o "chunks-$(date +%s%3N).jsonl"
fi
date -u +%FT%T.%3N > exported-at
fastcrawl search docs 'opening hours' --limit 1
