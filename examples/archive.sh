fastcrawl run https://site.example/ --job archive --assets
fastcrawl export archive -o archive/index.cdxj
gzip -t archive/warc/*.warc.gz
