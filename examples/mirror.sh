fastcrawl run https://site.example/ --job site --assets --files
fastcrawl export site --format mirror -o mirror/
fastcrawl export site -o site.wacz
fastcrawl export site --format sitemap -o sitemap.xml
