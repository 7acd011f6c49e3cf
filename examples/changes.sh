fastcrawl run https://site.example/ --job watch
fastcrawl recrawl watch --all
fastcrawl diff watch
fastcrawl show watch https://site.example/prices --markdown
