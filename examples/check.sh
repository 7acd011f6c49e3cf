fastcrawl check public/ --base https://site.example/ --format junit > links.xml
